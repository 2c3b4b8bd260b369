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
from plainsight.audit.queries import Probe
from plainsight.audit.race import Race
from plainsight.audit.suspects.base import Answer
from plainsight.marks.lineup import Lineup

Ask = Callable[[Iterable[Pixels]], list[Answer]]
"""Puts one round of queries, given as stacks, to the suspect, and answers them in order."""

Mapping = dict[str, list[str]]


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
            towards = _preferred(typical, [label in wanted for label in on_typical])
            away = _preferred(carriers, [label not in wanted for label in on_carriers])
            probes = [
                Probe(
                    group.originals[number % len(group.originals)],
                    towards[(index * spend.probes + number) % len(towards)],
                    away[(index * spend.probes + number) % len(away)],
                )
                for number in range(spend.probes)
            ]
            races[index] = Race(group.candidates, lineup.amplitude, probes, wanted)
    _run(list(races.values()), spend, ask)
    tied = [0] * lineup.choices
    return Scoring(
        mapping, [races[i].scores() if i in races else tied for i in range(len(lineup.groups))]
    )


def _preferred(images: Pixels, good: list[bool]) -> Pixels:
    return images[good] if any(good) else images


def _run(races: list[Race], spend: Schedule, ask: Ask) -> None:
    """All groups share each round, so that a slow suspect gets few, large batches."""
    answers = iter(ask(chain.from_iterable(race.ladders() for race in races)))
    for race in races:
        race.set_levels(answers)
    for number, size in enumerate(spend.fields):
        for race in races:
            race.narrow(size)
        answers = iter(ask(chain.from_iterable(race.queries(number) for race in races)))
        for race in races:
            race.tally(answers)
