"""The exact test."""

from collections import Counter
from collections.abc import Sequence
from math import prod

Scores = Sequence[Sequence[int]]
"""For each group, a score for each candidate."""


def exact_p_value(scores: Scores, draw: Sequence[int]) -> float:
    """The share of all possible draws whose scores add up to at least those of `draw`.

    Counting draws that tie is what puts ties against the accuser.
    """
    ways = Counter({0: 1})
    for group in scores:
        extended: Counter[int] = Counter()
        for score, candidates in Counter(group).items():
            for total, count in ways.items():
                extended[total + score] += count * candidates
        ways = extended
    drawn = sum(group[real] for group, real in zip(scores, draw, strict=True))
    return sum(count for total, count in ways.items() if total >= drawn) / prod(map(len, scores))


def ranks(scores: Scores, draw: Sequence[int]) -> list[int]:
    """Each real candidate's place in its group, from 1, behind all that it ties with."""
    pairs = zip(scores, draw, strict=True)
    return [sum(score >= group[real] for score in group) for group, real in pairs]
