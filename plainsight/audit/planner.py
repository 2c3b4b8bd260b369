"""Choosing the queries and scoring the candidates, blind to the draw.

Nothing here is handed a Key, and a Lineup holds neither the draw nor the secret behind it.
Stored evidence is verified by running this again, so a change to the queries or the scores
needs a new evidence version, with this one kept beside it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, islice

from plainsight.arrays import Pixels
from plainsight.audit.mapping import learn_labels
from plainsight.audit.plan import Plan, Schedule, schedule
from plainsight.audit.race import Race
from plainsight.audit.suspects.base import Answer
from plainsight.marks.lineup import Examples, Lineup

Ask = Callable[[Iterable[Pixels]], list[Answer]]
"""Puts one round of queries, given as stacks, to the suspect, and answers them in order."""

Mapping = dict[str, list[str]]

TOP_SCORE = 250


@dataclass(frozen=True)
class Scoring:
    mapping: Mapping
    scores: list[list[int]]

    @property
    def informative(self) -> bool:
        return any(len(set(group)) > 1 for group in self.scores)


def score_candidates(
    lineup: Lineup, plan: Plan, ask: Ask, on_mapping: Callable[[Mapping], None] | None = None
) -> Scoring:
    spend = schedule(lineup, plan)
    shown = {
        label: (examples.typical[: spend.unmarked], examples.carriers[: spend.unmarked])
        for label, examples in lineup.examples.items()
    }
    labels = (answer.label for answer in ask(chain.from_iterable(shown.values())))
    given = {name: [list(islice(labels, len(each))) for each in shown[name]] for name in shown}
    mapping = {name: plan.mapping.get(name) or learn_labels(name, *given[name]) for name in shown}
    if on_mapping:
        on_mapping(mapping)

    races = {}
    for index, group in enumerate(lineup.groups):
        if wanted := mapping[group.label]:
            (typical, carriers), (on_typical, on_carriers) = shown[group.label], given[group.label]
            sure = Examples(
                _preferred(typical, [label in wanted for label in on_typical]),
                _preferred(carriers, [label not in wanted for label in on_carriers]),
            )
            races[index] = Race(group, sure, lineup.amplitude, wanted)
    _run(list(races.values()), spend, ask)
    # A group whose candidates all tie says nothing, whatever the shadow would have liked.
    heard = {i: race.totals for i, race in races.items() if len(set(race.totals)) > 1}
    likings = [lineup.groups[i].liking.tolist() for i in heard]
    fair = dict(zip(heard, _less_liking(list(heard.values()), likings), strict=True))
    tied = [0] * lineup.choices
    return Scoring(mapping, _scaled([fair.get(i, tied) for i in range(len(lineup.groups))]))


def _less_liking(totals: list[list[int]], likings: list[list[int]]) -> list[list[int]]:
    """Take out what a line through the shadow's likings explains, scaled to stay whole numbers."""
    centred = [[len(group) * each - sum(group) for each in group] for group in likings]
    pairs = [list(zip(*both, strict=True)) for both in zip(totals, centred, strict=True)]
    shared = max(0, sum(total * liked for group in pairs for total, liked in group))
    spread = sum(liked**2 for group in centred for liked in group) or 1
    return [[total * spread - liked * shared for total, liked in group] for group in pairs]


def _scaled(totals: list[list[int]]) -> list[list[int]]:
    """From 0 to TOP_SCORE, which keeps the exact test quick. All groups get the same scale, so
    that one whose candidates hardly differ also hardly counts."""
    widest = max(max(group) - min(group) for group in totals) or 1
    return [[(total - min(group)) * TOP_SCORE // widest for total in group] for group in totals]


def _preferred(images: Pixels, good: list[bool]) -> Pixels:
    return images[good] if any(good) else images


def _run(races: list[Race], spend: Schedule, ask: Ask) -> None:
    """All groups share each round, so that a slow suspect gets few, large batches."""
    answers = iter(ask(chain.from_iterable(race.scouting(spend.scouted) for race in races)))
    for race in races:
        race.set_levels(answers)
    for number in spend.probes:
        answers = iter(ask(chain.from_iterable(race.probes(number) for race in races)))
        for race in races:
            race.tally(answers)
