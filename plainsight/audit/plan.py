"""An audit's settings, and how they spend the budget."""

from dataclasses import dataclass, field

from plainsight.errors import PlainsightError
from plainsight.marks.lineup import EXAMPLES, Lineup

MAX_QUERIES, MAX_ROUNDS = 1_000_000, 20
RUNGS = (-16, 0, 0, 0, 0, 10, 18, 26)
"""The levels that an original is first tried at, to find where the suspect's answer changes."""


@dataclass(frozen=True)
class Plan:
    queries: int = 5000
    """The budget."""
    rounds: int = 4
    """The candidates are compared in this many batches, each aimed by the answers before it."""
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
    scouted: int
    """The most originals of a group to try at the rungs."""
    probes: tuple[int, ...]
    """For a group, in each round."""
    queries: int
    """The most that all this takes."""


def schedule(lineup: Lineup, plan: Plan) -> Schedule:
    if unknown := set(plan.mapping) - set(lineup.examples):
        known = ", ".join(map(repr, lineup.examples))
        raise PlainsightError(f"the mapping names {min(unknown)!r}, but the key has only {known}")
    groups, kinds = len(lineup.groups), 2 * len(lineup.examples)
    least = groups * (len(RUNGS) + lineup.choices) + 8 * kinds
    if plan.queries < least:
        raise PlainsightError(f"this key needs a budget of {least} queries or more")
    spare = plan.queries - least
    unmarked = min(EXAMPLES, 8 + spare // (16 * kinds))
    kept = max(len(group.originals) for group in lineup.groups)
    scouted = min(kept, 1 + spare // (4 * groups * len(RUNGS)))
    fixed = unmarked * kinds + scouted * groups * len(RUNGS)
    probes = (plan.queries - fixed) // (groups * lineup.choices)
    rounds = tuple((probes + number) // plan.rounds for number in range(plan.rounds))
    return Schedule(unmarked, scouted, rounds, fixed + probes * groups * lineup.choices)
