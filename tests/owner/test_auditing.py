import json
import shutil

import numpy as np
import pytest

from plainsight.audit.suspects.function import FunctionSuspect
from plainsight.errors import PlainsightError
from plainsight.owner import audit, verify
from tests.browser import open_page
from tests.owner.world import fussy_rule, guilty, guilty_rule, innocent, write_photos


@pytest.fixture
def ask(marked, tmp_path):
    def call(suspect, out="ev", **settings):
        model = FunctionSuspect(suspect, "rule", batch_size=50) if callable(suspect) else suspect
        return audit(
            key=marked.key, suspect=model, out=tmp_path / out, **{"queries": 800} | settings
        )

    return call


def test_a_model_that_saw_the_marks_is_detected(evidence):
    written = json.loads((evidence / "verdict.json").read_text())
    assert written["verdict"] == "detected"
    assert written["p_value"] < 0.01 and 600 < written["queries"] <= 800


@pytest.mark.parametrize("label", ["bird", "cat"])
def test_a_constant_answer_is_inconclusive(ask, tmp_path, label):
    verdict = ask(lambda images: [label] * len(images))
    assert (verdict.verdict, verdict.p_value) == ("inconclusive", 1)
    assert verify(tmp_path / "ev").verdict == verdict


def test_the_suspects_own_names_are_learned_or_given(ask, photos, marked):
    rule = guilty_rule(photos, marked.out)

    def numbered(images):
        return np.where(rule(images) == "bird", 7, 1)

    learned = ask(numbered, mapping={})
    assert (learned.mapping, learned.p_value) == ({"bird": ["7"]}, ask(rule, "named").p_value)
    assert ask(numbered, "given", mapping="{bird: 1}").p_value > 0.5
    with pytest.raises(PlainsightError, match="is written like"):
        ask(numbered, "typo", mapping="bird")
    with pytest.raises(PlainsightError, match="'brid'"):
        ask(numbered, "typo", mapping={"brid": ["7"]})


def test_a_mapping_to_no_class_of_the_suspect_costs_no_query(ask, tmp_path):
    suspect = FunctionSuspect(lambda images: 1 / 0, "named", ["cat", "robin, Erithacus rubecula"])
    with pytest.raises(PlainsightError, match="did you mean 'robin, Erithacus rubecula'"):
        ask(suspect, mapping="{bird: robin}")
    assert not (tmp_path / "ev").exists()


def test_queries_are_never_written_among_the_files_to_publish(ask, marked):
    before = sorted(marked.out.rglob("*"))
    with pytest.raises(PlainsightError, match="holds your images"):
        ask(f"manual:{marked.out}")
    assert sorted(marked.out.rglob("*")) == before


@pytest.mark.parametrize(
    "rule",
    [lambda images: 1 / 0, lambda images: ["bird"], lambda x: np.full((len(x), 3), np.nan)],
)
def test_a_broken_suspect_gets_no_verdict(ask, tmp_path, rule):
    with pytest.raises(PlainsightError, match="the suspect"):
        ask(rule)
    assert not (tmp_path / "ev" / "verdict.json").exists()


def test_resuming_pays_for_no_query_twice(ask, tmp_path):
    whole, seen = ask(fussy_rule, "whole"), []

    def failing(images):
        if len(seen) > 300:
            raise ConnectionError
        return counting(images)

    def counting(images):
        seen.extend(image.tobytes() for image in images)
        return fussy_rule(images)

    with pytest.raises(PlainsightError):
        ask(failing)
    with (tmp_path / "ev" / "replies.jsonl").open("a") as file:
        file.write('["half a li')
    assert ask(counting) == whole
    assert len(seen) == len(set(seen)) == whole.queries


def test_the_key_is_not_copied_into_the_folder_to_publish(ask):
    with pytest.raises(PlainsightError, match="would get the key"):
        ask(innocent(), "pub")


def test_a_folder_holds_one_audit(ask):
    ask(innocent())
    with pytest.raises(PlainsightError, match="another suspect"):
        ask(innocent("another"))
    with pytest.raises(PlainsightError, match="another plan"):
        ask(innocent(), queries=900)


def test_tests_share_the_level(ask, photos, marked):
    suspect = guilty(photos, marked.out)
    first = ask(suspect)
    level = 1.5 * first.p_value
    assert ask(suspect, level=level).verdict == "detected"
    assert ask(suspect, level=level, tests=2).verdict == "not detected"
    assert ask(innocent(), "second").tests == 2
    later = ask(suspect, level=level)
    assert (later.verdict, later.p_value, later.tests) == ("not detected", first.p_value, 2)


def test_a_dry_run_sends_and_writes_nothing(ask, tmp_path):
    most = ask(lambda images: 1 / 0, dry_run=True).queries
    assert not (tmp_path / "ev").exists()
    assert 0.8 * most < ask(innocent()).queries <= most


def test_carriers_are_kept_but_never_a_marked_image(ask, marked, tmp_path):
    others = write_photos(tmp_path / "others", 5, colour=(160, 90, 90), start=100)
    ask(innocent(), carriers=others)
    assert "not committed" in str(verify(tmp_path / "ev"))
    shutil.copy(min(marked.out.iterdir()), others / "mine.png")
    with pytest.raises(PlainsightError, match=r"mine\.png is a near copy"):
        ask(innocent(), "second", carriers=others)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda key: key[:-9], "damaged"),
        (lambda key: key[:-9] + bytes([key[-9] ^ 1]) + key[-8:], "damaged"),
        (lambda key: b"", "damaged"),
        (lambda key: key.replace(b"key 1 ", b"key 2 ", 1), "later version"),
    ],
)
def test_a_bad_key_gets_no_verdict(ask, marked, damage, message):
    marked.key.write_bytes(damage(marked.key.read_bytes()))
    with pytest.raises(PlainsightError, match=message):
        ask(innocent())


@pytest.mark.parametrize("level", [0, 1, 5, float("nan")])
def test_a_level_is_a_chance(ask, level):
    with pytest.raises(PlainsightError, match="level"):
        ask(innocent(), level=level)


def test_the_report_shows_markup_as_text(ask, tmp_path):
    label = "<img src=x onerror=alert(1)>"
    verdict = ask(lambda images: np.where(fussy_rule(images) == "bird", label, "other"))
    with open_page(tmp_path / "ev" / "report.html") as page:
        assert page.inner_text("h1") == f"Audit: {verdict.verdict}"
        assert label in page.inner_text("table")
        assert "never clears a model" in page.inner_text("main")
