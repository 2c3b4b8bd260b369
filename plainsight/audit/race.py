"""Comparing one group's candidates on the group's own originals."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, islice

from plainsight.arrays import Pixels
from plainsight.audit.plan import RUNGS
from plainsight.audit.queries import LEVELS, Views, carrier, in_levels, stamped
from plainsight.audit.suspects.base import Answer
from plainsight.marks.lineup import Examples, Group

LEVEL_AFTER = (-12, -4, 0, 0, 0, 5, 14, 22, 29)
"""An original's first level, by its hits on the rungs."""

PUSH_COST = 4
"""An original at this level gets half as many probes: pushing wears the mark's trace away."""
STEP = 4
"""How far a level moves after a round in which nearly all candidates hit, or nearly none."""
NEARLY_ALL, NEARLY_NONE = 0.7, 0.03

HIT = 200
"""What a bare hit is worth, in hundredths of log odds."""
LEAST_CHANCE = 1e-5


class Race:
    """A probe is one original at one level, in one view, under every candidate in turn.

    A label tells candidates apart only at the edge of the class. Originals that lie there by
    themselves get most probes; the others are pushed there by their level.
    """

    def __init__(self, group: Group, examples: Examples, amplitude: int, wanted: list[str]) -> None:
        self._group, self._examples, self._wanted = group, examples, set(wanted)
        self._originals = Views(group.originals)
        self._changes = Views(in_levels(group.candidates, amplitude))
        self._views = count()
        self._levels: list[int] = []
        self._probed: list[int] = []
        self.totals = [0] * len(group.candidates)

    def scouting(self, originals: int) -> Iterator[Pixels]:
        self._levels = [0] * min(originals, len(self._group.originals))
        for original in range(len(self._levels)):
            for rung in RUNGS:
                turn = (view := next(self._views)) % len(self.totals)
                yield self._probe(original, rung, view, slice(turn, turn + 1))

    def set_levels(self, answers: Iterator[Answer]) -> None:
        self._levels = [LEVEL_AFTER[self._hits(islice(answers, len(RUNGS)))] for _ in self._levels]

    def probes(self, number: int) -> Iterator[Pixels]:
        # Shared out as seats are by Sainte-Laguë's rule, which needs no fractions.
        costs = [PUSH_COST**2 + level**2 for level in self._levels]
        bids = [(cost * (2 * n + 1), i) for i, cost in enumerate(costs) for n in range(number)]
        self._probed = [original for _, original in heapq.nsmallest(number, bids)]
        for original in self._probed:
            yield self._probe(original, self._levels[original], next(self._views), slice(None))

    def tally(self, answers: Iterator[Answer]) -> None:
        hits = dict.fromkeys(self._probed, 0)
        for original in self._probed:
            given = list(islice(answers, len(self.totals)))
            hits[original] += self._hits(given)
            for candidate, answer in enumerate(given):
                self.totals[candidate] += self._worth(answer)
        for original, asked in Counter(self._probed).items():
            share = hits[original] / (asked * len(self.totals))
            move = STEP * ((share > NEARLY_ALL) - (share < NEARLY_NONE))
            self._levels[original] = max(-LEVELS, min(LEVELS, self._levels[original] + move))

    def _probe(self, original: int, level: int, view: int, candidates: slice) -> Pixels:
        overlays = self._examples.carriers if level > 0 else self._examples.typical
        image = carrier(self._originals[view][original], overlays[view % len(overlays)], abs(level))
        return stamped(image, self._changes[view][candidates])

    def _hits(self, answers: Iterable[Answer]) -> int:
        return sum(answer.label in self._wanted for answer in answers)

    def _worth(self, answer: Answer) -> int:
        if answer.scores is None:
            return HIT if answer.label in self._wanted else -HIT
        inside = sum(score for label, score in answer.scores.items() if label in self._wanted)
        outside = sum(score for label, score in answer.scores.items() if label not in self._wanted)
        # A reply with few scores leaves the rest of the probability to the labels that it omits.
        inside, outside = inside or (1 - outside) / 10, outside or 1 - inside
        return round(100 * math.log(max(inside, LEAST_CHANCE) / max(outside, LEAST_CHANCE)))
