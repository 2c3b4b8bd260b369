"""Comparing one group's candidates, the weakest dropping out round by round."""

import math
from collections.abc import Iterator
from itertools import islice
from statistics import NormalDist

import numpy as np

from plainsight.arrays import Pixels
from plainsight.audit.plan import LADDER
from plainsight.audit.queries import LEVELS, Probe, in_levels, stamped
from plainsight.audit.suspects.base import Answer
from plainsight.marks.lineup import Candidates

HIT = 200
"""What a bare hit is worth, in hundredths of log odds."""
LEAST_CHANCE = 1e-5
STEP = 12
RUNGS = (-24, -16, -8, 0, 8, 14, 20, 26)


class Race:
    """One group's candidates, compared on probes that are kept at the edge of the class."""

    def __init__(
        self, candidates: Candidates, amplitude: int, probes: list[Probe], wanted: list[str]
    ) -> None:
        self.changes = in_levels(candidates, amplitude)
        self.probes, self.wanted = probes, frozenset(wanted)
        self.levels: list[int] = []
        self.field = list(range(len(self.changes)))
        self.totals = [0] * len(self.field)
        self.rounds = [0] * len(self.field)
        self.told_apart = False

    def ladders(self) -> Iterator[Pixels]:
        for number, probe in enumerate(self.probes):
            in_turn = (number * LADDER + np.arange(LADDER)) % len(self.changes)
            yield stamped([probe.carrier(rung) for rung in RUNGS], self.changes[in_turn], number)

    def set_levels(self, answers: Iterator[Answer]) -> None:
        edges = (-LEVELS, *RUNGS, LEVELS)
        for _ in self.probes:
            hits = sum(answer.label in self.wanted for answer in islice(answers, LADDER))
            self.levels.append((edges[hits] + edges[hits + 1]) // 2)

    def narrow(self, size: int) -> None:
        self.field = sorted(self.field, key=lambda candidate: -self.totals[candidate])[:size]

    def queries(self, round_number: int) -> Iterator[Pixels]:
        changes = self.changes[self.field]
        for number, (probe, level) in enumerate(zip(self.probes, self.levels, strict=True)):
            yield stamped([probe.carrier(level)], changes, number + 3 * round_number)

    def tally(self, answers: Iterator[Answer]) -> None:
        for number, level in enumerate(self.levels):
            hits = 0
            for candidate, answer in zip(self.field, answers, strict=False):
                hits += answer.label in self.wanted
                self.totals[candidate] += self._worth(answer)
            move = round(STEP * (hits / len(self.field) - 0.5))
            self.levels[number] = max(-LEVELS, min(LEVELS, level + move))
        for candidate in self.field:
            self.rounds[candidate] += 1
        self.told_apart |= len({self.totals[candidate] for candidate in self.field}) > 1

    def _worth(self, answer: Answer) -> int:
        if answer.scores is None:
            return HIT if answer.label in self.wanted else -HIT
        inside = sum(score for label, score in answer.scores.items() if label in self.wanted)
        outside = sum(score for label, score in answer.scores.items() if label not in self.wanted)
        # A reply with one score leaves the rest of the probability to the other side.
        inside, outside = inside or (1 - outside) / 10, outside or 1 - inside
        return round(100 * math.log(max(inside, LEAST_CHANCE) / max(outside, LEAST_CHANCE)))

    def scores(self) -> list[int]:
        """Normal scores of the candidates' places, so that every group weighs the same."""
        if not self.told_apart:
            return [0] * len(self.totals)
        merits = list(zip(self.rounds, self.totals, strict=True))
        places = [sum((merit > other) + (merit >= other) for other in merits) for merit in merits]
        return [round(100 * NormalDist().inv_cdf(place / (2 * len(merits)))) for place in places]
