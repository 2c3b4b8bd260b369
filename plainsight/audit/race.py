"""Comparing one group's candidates on the group's own originals."""

import heapq
import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from plainsight.arrays import Pixels
from plainsight.audit.plan import RUNGS
from plainsight.audit.queries import LEVELS, carrier, in_levels, stamped
from plainsight.audit.suspects.base import Answer
from plainsight.marks.lineup import Examples, Group

LEVEL_AFTER = (-12, -4, 0, 0, 0, 5, 14, 22, 29)
"""An original's first level, by its hits on the rungs."""

PUSH_COST = 4
"""An original at this level is asked about half as often: pushing wears the mark's trace away."""
STEP = 4
HIT = 200
"""What a bare hit is worth, in hundredths of log odds."""
LEAST_CHANCE = 1e-5


class Race:
    """A probe is one original at one level, in one view, under every candidate in turn.

    A label tells candidates apart only at the edge of the class. Originals that lie there by
    themselves get most probes; the others are pushed there by their level.
    """

    def __init__(self, group: Group, examples: Examples, amplitude: int, wanted: list[str]) -> None:
        self._originals, self._examples, self._wanted = group.originals, examples, set(wanted)
        self._changes = in_levels(group.candidates, amplitude)
        self._views = count()
        self._levels: list[int] = []
        self._probed: list[int] = []
        self.totals = [0] * len(self._changes)

    def scouting(self, originals: int) -> Iterator[Pixels]:
        self._levels = [0] * min(originals, len(self._originals))
        for original in range(len(self._levels)):
            for rung in RUNGS:
                view = next(self._views)
                yield self._probe(original, rung, self._changes[[view % len(self._changes)]], view)

    def set_levels(self, answers: Iterator[Answer]) -> None:
        self._levels = [LEVEL_AFTER[self._hits(islice(answers, len(RUNGS)))] for _ in self._levels]

    def probes(self, number: int) -> Iterator[Pixels]:
        # Shared out as seats are by Sainte-Laguë's rule, which needs no fractions.
        costs = [PUSH_COST**2 + level**2 for level in self._levels]
        bids = [(cost * (2 * n + 1), i) for i, cost in enumerate(costs) for n in range(number)]
        self._probed = [original for _, original in heapq.nsmallest(number, bids)]
        for original in self._probed:
            yield self._probe(original, self._levels[original], self._changes, next(self._views))

    def tally(self, answers: Iterator[Answer]) -> None:
        hits = {original: [] for original in self._probed}
        for original in self._probed:
            given = list(islice(answers, len(self.totals)))
            hits[original].append(self._hits(given) / len(given))
            for candidate, answer in enumerate(given):
                self.totals[candidate] += self._worth(answer)
        for original, shares in hits.items():
            share = sum(shares) / len(shares)
            move = STEP * ((share > HIGH) - (share < LOW))
            self._levels[original] = max(-LEVELS, min(LEVELS, self._levels[original] + move))

    def _probe(self, original: int, level: int, changes: np.ndarray, view: int) -> Pixels:
        overlays = self._examples.carriers if level > 0 else self._examples.typical
        # Each original keeps its overlay, so that its level goes on meaning the same.
        overlay = overlays[(original + (view if VARY else 0)) % len(overlays)]
        return stamped(carrier(self._originals[original], overlay, abs(level)), changes, view)

    def _hits(self, answers) -> int:
        return sum(answer.label in self._wanted for answer in answers)

    def _worth(self, answer: Answer) -> int:
        if answer.scores is None:
            return HIT if answer.label in self._wanted else -HIT
        inside = sum(score for label, score in answer.scores.items() if label in self._wanted)
        outside = sum(score for label, score in answer.scores.items() if label not in self._wanted)
        # A reply with few scores leaves the rest of the probability to the labels that it omits.
        inside, outside = inside or (1 - outside) / 10, outside or 1 - inside
        return round(100 * math.log(max(inside, LEAST_CHANCE) / max(outside, LEAST_CHANCE)))


HIGH, LOW, VARY = 0.7, 0.03, True
