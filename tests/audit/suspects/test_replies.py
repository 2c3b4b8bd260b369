import json
import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plainsight.audit.suspects.base import Answer
from plainsight.audit.suspects.replies import LABEL_KEYS, SCORE_KEYS, make_dialect, read_reply
from plainsight.errors import PlainsightError

PETS = make_dialect(["cat", "dog"])
SCORED = Answer("dog", {"dog": 0.75, "cat": 0.25})


@pytest.mark.parametrize(
    ("raw", "answer"),
    [
        *[(raw, Answer("dog")) for raw in ('"dog"', "dog\n", "1", "[1]", '"1"', '{"class": 1}')],
        ("[0.25, 0.75]", SCORED),
        ("[[0.25, 0.75]]", SCORED),
        ('{"cat": 0.25, "dog": 0.75}', SCORED),
        ('{"0": 0.25, "1": 0.75}', SCORED),
        ('[{"label": "dog", "score": 0.75}, {"label": "cat", "score": 0.25}]', SCORED),
        ('[["cat", 0.25], ["dog", 0.75]]', SCORED),
        ('{"classes": ["dog", "cat"], "scores": [0.75, 0.25]}', SCORED),
        ('{"classes": 1, "probabilities": [0.25, 0.75]}', SCORED),
        ('{"label": "dog", "confidence": 0.75}', Answer("dog", {"dog": 0.75})),
        ('{"label": "dog", "confidence": 75.0}', Answer("dog")),
        ('{"dog": 1, "cat": 0}', Answer("dog", {"dog": 1, "cat": 0})),
        ("[0.5, 0.5]", Answer("cat", {"cat": 0.5, "dog": 0.5})),
    ],
)
def test_forms_of_answer(raw, answer):
    assert read_reply(PETS, raw) == answer


@pytest.mark.parametrize("low", [-3, 0.1, 1000])
def test_logits_become_probabilities(low):
    answer = read_reply(PETS, json.dumps([low, low + math.log(1.5)]))
    assert answer.scores == pytest.approx({"dog": 0.6, "cat": 0.4})


@pytest.mark.parametrize(
    "raw",
    [
        *["", "null", "true", '""', "{}", "[]", "[[]]", "-1", "2", "0.7", "[0.7]", "NaN", "horse"],
        *["[NaN, 1]", "[Infinity, 1]", "[1e999, 1]", "[1, 2, 3]", '["a", 1]', '"\\ud800"'],
        *['{"code": 503}', '{"error": "busy"}', '{"cat": null}', "[[1, 2], [3, 4]]", "9" * 400],
        '{"name": "InternalError", "error": "busy"}',
        '{"code": 503, "retry": 5}',
    ],
)
def test_nonsense(raw):
    with pytest.raises(PlainsightError, match="no answer"):
        read_reply(PETS, raw)


def test_a_later_version_is_refused():
    with pytest.raises(PlainsightError, match="another version"):
        read_reply({**PETS, "version": 2}, "1")


KEYS = st.sampled_from(LABEL_KEYS + SCORE_KEYS) | st.text(max_size=2)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(JSON)
def test_any_json_is_an_answer_or_a_clear_error(value):
    try:
        answer = read_reply(make_dialect(), json.dumps(value))
    except PlainsightError:
        return
    assert answer.label.strip()
    if answer.scores:
        assert 0 <= min(answer.scores.values()) <= answer.scores[answer.label] <= 1.001
        assert answer.scores[answer.label] == max(answer.scores.values())


def test_reading_needs_only_the_standard_library():
    modules = "plainsight.audit.suspects.replies, plainsight.audit.suspects.opening"
    code = f"import sys, {modules}; print({{'numpy', 'torch', 'httpx'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
