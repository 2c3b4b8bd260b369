"""An audit's settings, and how they spend the budget."""

from dataclasses import dataclass, field
from math import ceil

from plainsight.errors import PlainsightError
from plainsight.marks.lineup import EXAMPLES, Lineup

MAX_QUERIES, MAX_ROUNDS = 1_000_000, 20
LADDER = 8
"""The levels that a probe is tried at, to find where the suspect's answer changes."""


@dataclass(frozen=True)
class Plan:
    queries: int = 5000
    """The budget."""
    rounds: int = 4
    """How many times the candidates are compared, the weakest dropping out each time."""
    mapping: dict[str, list[str]] = field(default_factory=dict)
    """For any of the owner's labels, the suspect's labels to use in place of the learned ones."""

    def __post_init__(self) -> None:
        if not (0 < self.queries <= MAX_QUERIES and 0 < self.rounds <= MAX_ROUNDS):
            raise PlainsightError(
                f"queries is from 1 to {MAX_QUERIES:,}, and rounds from 1 to {MAX_ROUNDS}"
            )


@dataclass(frozen=True)
class Schedule:
    unmarked: int
    """For each of the owner's labels, the most typical images to ask about, and carriers too."""
    probes: int
    """In each group."""
    fields: tuple[int, ...]
    """How many of a group's candidates take part in each round."""
    queries: int
    """The most that all this takes."""


def schedule(lineup: Lineup, plan: Plan) -> Schedule:
    if unknown := set(plan.mapping) - set(lineup.examples):
        known = ", ".join(map(repr, lineup.examples))
        raise PlainsightError(f"the mapping names {min(unknown)!r}, but the key has only {known}")
    kinds = 2 * len(lineup.examples)
    fields = tuple(max(2, ceil(lineup.choices / (done + 1))) for done in range(plan.rounds))
    a_probe = len(lineup.groups) * (LADDER + sum(fields))
    least = a_probe + 8 * kinds
    if plan.queries < least:
        raise PlainsightError(f"this key needs a budget of {least} queries or more")
    unmarked = min(EXAMPLES, 8 + (plan.queries - least) // (16 * kinds))
    probes = (plan.queries - unmarked * kinds) // a_probe
    return Schedule(unmarked, probes, fields, unmarked * kinds + probes * a_probe)
