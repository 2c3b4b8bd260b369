"""The false-accusation rate, checked exactly by going through every possible draw."""

import hashlib
import itertools
from dataclasses import fields, replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plainsight.audit import verdict
from plainsight.audit.plan import Plan, schedule
from plainsight.audit.planner import score_candidates
from plainsight.audit.statistics import exact_p_value, ranks
from plainsight.audit.suspects.function import FunctionSuspect
from plainsight.marks.key import Terms
from plainsight.marks.keyed import OwnClass, make_key
from plainsight.marks.lineup import Examples, Group, Lineup
from tests.owner.world import fussy_rule, greenness, picture

PLAN = Plan(queries=200, rounds=2)


def coin(images):
    return [hashlib.sha256(image.tobytes()).digest()[0] % 2 for image in images]


RULES = {
    "fussy": fussy_rule,
    "always": lambda images: ["bird"] * len(images),
    "coin": lambda images: [["bird", "other"][side] for side in coin(images)],
    "colourful": lambda images: np.where(images.std(axis=3).mean((1, 2)) > 36, "bird", "other"),
    "scores": lambda images: [
        {"bird": share, "other": 1 - share}
        for share in (
            1 / (1 + np.exp(images.std((1, 2, 3)) / 10 - greenness(images) / 15))
        ).tolist()
    ],
}


@pytest.fixture(scope="module")
def keys():
    """One lineup of 2 groups of 4 candidates, under 16 secrets that give each draw once."""
    own = OwnClass(np.stack([picture(seed) for seed in range(12)]), lambda i: (str(i), ""))
    key = make_key({"bird": own}, 6, Terms(16, 200, 2), secret=b"test")
    groups = tuple(
        replace(each, candidates=each.candidates[:4], liking=np.array([0, 9, -4, 2]))
        for each in key.lineup.groups[:2]
    )
    key = replace(key, lineup=replace(key.lineup, groups=groups))
    tried = [replace(key, secret=bytes([number])) for number in range(120)]
    by_draw = {each.draw(): each for each in tried}
    assert set(by_draw) == set(itertools.product(range(4), repeat=2))
    return list(by_draw.values())


def is_exact(p_values):
    return all(np.mean(np.array(p_values) <= level) <= level for level in p_values)


@pytest.mark.parametrize("rule", RULES)
def test_no_rule_is_accused_more_often_than_the_level(keys, rule):
    suspect = FunctionSuspect(RULES[rule], rule)
    p_values = [verdict.audit_in_memory(key, suspect, PLAN).p_value for key in keys]
    assert is_exact(p_values)
    assert (min(p_values) == 1) == (rule == "always")


def test_that_check_fails_when_the_draw_leaks_to_the_planner(keys, monkeypatch):
    """This planner does no more than ask again when it dislikes the real candidates' scores."""
    suspect, p_values = FunctionSuspect(RULES["coin"], "coin"), []
    for key in keys:

        def peeking(lineup, plan, ask, draw=key.draw()):  # noqa: B008
            tries = [
                score_candidates(replace(lineup, amplitude=a), plan, ask) for a in (15, 16, 17)
            ]
            return min(tries, key=lambda scoring: exact_p_value(scoring.scores, draw))

        monkeypatch.setattr(verdict, "score_candidates", peeking)
        p_values.append(verdict.audit_in_memory(key, suspect, PLAN).p_value)
    assert not is_exact(p_values)


def test_queries_are_the_same_bytes_whichever_candidate_is_real(keys):
    def sent(key):
        batches = []
        spy = FunctionSuspect(lambda images: batches.append(images) or fussy_rule(images), "spy")
        verdict.audit_in_memory(key, spy, PLAN)
        return np.concatenate(batches)

    first, *others = map(sent, keys)
    assert len(first) > 150
    assert all(np.array_equal(first, other) for other in others)


def test_a_lineup_has_no_place_for_the_draw():
    held = {field.name for kind in (Lineup, Group, Examples) for field in fields(kind)}
    assert held == {
        *("groups", "examples", "amplitude", "label", "candidates"),
        *("originals", "typical", "carriers", "liking"),
    }


def test_draws_are_uniform_and_independent(keys):
    from scipy.stats import chisquare

    small = replace(keys[0], terms=replace(keys[0].terms, beacon="a notary"))
    draws = np.array([small.draw(str(value)) for value in range(4000)])
    assert chisquare(np.bincount(draws @ [4, 1], minlength=16)).pvalue > 0.001


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(-3, 3), min_size=2, max_size=4), min_size=1, max_size=3))
def test_p_value_matches_counting_every_draw(scores):
    totals = [sum(each) for each in itertools.product(*scores)]
    for draw, total in zip(
        itertools.product(*(range(len(g)) for g in scores)), totals, strict=True
    ):
        expected = Fraction(sum(other >= total for other in totals), len(totals))
        assert exact_p_value(scores, draw) == float(expected)


def test_ties_count_against_the_accuser():
    assert exact_p_value([[5, 5, 1, 0]], [0]) == 0.5
    assert ranks([[5, 5, 1, 0]], [0]) == [2]


@pytest.mark.parametrize(("budget", "rounds"), [(40, 1), (41, 4), (333, 3), (2000, 20)])
def test_the_budget_holds(keys, budget, rounds):
    plan = Plan(budget, rounds)
    used = verdict.audit_in_memory(keys[0], FunctionSuspect(fussy_rule, "fussy"), plan).queries
    assert used <= schedule(keys[0].lineup, plan).queries <= budget
