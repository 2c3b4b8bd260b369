"""Turning a stored reply into an Answer, in the same way for `audit` and for `verify`.

A dialect may hold `classes`, the names that indices stand for, and `path`, the keys and positions
that lead to the answer within a reply.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from plainsight.audit.suspects.base import Answer
from plainsight.errors import PlainsightError

DIALECT_VERSION = 1
TOP_SCORES = 10
LONGEST_REPLY = 2**20  # Twice the scores of ImageNet-21k in full.
LONGEST_LABEL = 1000
LONGEST_SHARE = 1000

# The field names that classifiers and vision services use, the most telling first.
LABEL_KEYS = (
    *("label", "class", "top", "prediction", "predicted_label", "class_name", "labels", "classes"),
    *("name", "description", "displayName", "tagName", "Name", "class_id", "class_ids"),
)
SCORE_KEYS = (
    *("probabilities", "probs", "scores", "logits", "predictions"),
    *("score", "confidence", "probability", "value", "Confidence"),
)


def make_dialect(
    classes: Sequence[str] | None = None, path: Sequence[str] = ()
) -> Mapping[str, object]:
    return {"version": DIALECT_VERSION, "classes": list(classes or ()), "path": list(path)}


def read_reply(dialect: Mapping[str, Any], raw: str) -> Answer:
    """The label and scores in `raw`, or a PlainsightError if it holds no answer."""
    if dialect.get("version") != DIALECT_VERSION:
        raise PlainsightError("these replies were stored by another version of Plainsight")
    classes = dialect.get("classes", ())
    try:
        if len(raw) > LONGEST_REPLY:
            raise ValueError("too long")
        try:
            value = json.loads(raw)
        except json.JSONDecodeError:
            # Any error page could pass for a bare label, so only known names are believed.
            if raw.strip() in classes:
                return Answer(raw.strip())
            raise ValueError("neither JSON nor a name from --labels") from None
        for step in dialect.get("path", ()):
            value = _descend(value, step)
        return _answer(value, classes)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise PlainsightError(f"the suspect's reply is no answer ({error}): {raw[:80]!r}") from None


def share_of(value: object) -> str:
    """One image's part of a batch's reply: as it came or, if that is long, its top scores."""
    raw = json.dumps(value, separators=(",", ":"))
    if len(raw) <= LONGEST_SHARE:
        return raw
    answer = read_reply(make_dialect(), raw)
    return json.dumps(answer.scores or answer.label, separators=(",", ":"))


def _descend(value: Any, step: str) -> Any:
    try:
        return value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"it has no {step!r}") from None


def _answer(value: Any, classes: Sequence[str]) -> Answer:
    if isinstance(value, dict) and value:
        return _from_fields(value, classes)
    if not isinstance(value, list):
        return Answer(_label(value, classes))
    if not value:
        raise ValueError("empty")
    if len(value) == 1 and not isinstance(value[0], list):
        return _answer(value[0], classes)
    if isinstance(value[0], dict):
        labels = [_field(entry, LABEL_KEYS) for entry in value]
        return _from_scores(labels, [_field(entry, SCORE_KEYS) for entry in value], classes)
    if isinstance(value[0], list):
        if all(len(pair) == 2 and isinstance(pair[0], str) for pair in value):
            return _from_scores([pair[0] for pair in value], [pair[1] for pair in value], classes)
        if len(value) > 1:
            raise ValueError("several rows for one image")
        return _answer(value[0], classes)
    if classes and len(value) != len(classes):
        raise ValueError(f"{len(value)} scores for {len(classes)} class names")
    return _from_scores(range(len(value)), value, classes, complete=True)


def _field(fields: Any, keys: Sequence[str]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _from_fields(fields: dict[str, Any], classes: Sequence[str]) -> Answer:
    if all(type(score) is float for score in fields.values()):
        return _from_scores(list(fields), list(fields.values()), classes)
    if fields.get("error"):
        raise ValueError("it reports an error")
    label, score = _field(fields, LABEL_KEYS), _field(fields, SCORE_KEYS)
    if isinstance(label, list) and isinstance(score, list) and len(label) == len(score):
        return _from_scores(label, score, classes)
    if isinstance(score, dict) or (isinstance(score, list) and not isinstance(label, str)):
        return _answer(score, classes)
    if label is not None and isinstance(score, float) and not score > 1:
        return _from_scores([label], [score], classes)
    if label is not None:
        return _answer(label, classes)
    # JavaScript writes the scores 0.0 and 1.0 as whole numbers. Larger ones are status codes.
    if not any(type(score) is float or score == 1 for score in fields.values()):
        raise ValueError("no field that is known to hold a label or scores")
    return _from_scores(list(fields), list(fields.values()), classes)


def _from_scores(
    labels: Sequence[Any], scores: Sequence[Any], classes: Sequence[str], *, complete: bool = False
) -> Answer:
    """`complete` scores cover every class, so they are probabilities only if they add up to 1."""
    if not scores or not set(map(type, scores)) <= {int, float} or not math.isfinite(sum(scores)):
        raise ValueError("scores that are not all finite numbers")
    # The sort is stable, so the first of equal scores wins, as with argmax.
    order = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
    highest, lowest = scores[order[0]], scores[order[-1]]
    if lowest < 0 or highest > 1.001 or (complete and abs(sum(scores) - 1) > 0.02):
        if len(scores) == 1:
            raise ValueError("a single score that is no probability")
        weights = [math.exp(score - highest) for score in scores]
        total = sum(weights)
        scores = [weight / total for weight in weights]
    top: dict[str, float] = {}
    for position in order[:TOP_SCORES]:
        top.setdefault(_label(labels[position], classes), float(scores[position]))
    return Answer(next(iter(top)), top)


def _label(value: Any, classes: Sequence[str]) -> str:
    if type(value) is str:
        if not (classes and value.isdecimal()):
            if not value.strip() or len(value) > LONGEST_LABEL:
                raise ValueError("a label that is empty or too long")
            value.encode()  # JSON can spell half a character, which no file could then hold.
            return value
    elif type(value) not in (int, float) or value < 0 or not float(value).is_integer():
        raise ValueError("neither a class name, an index nor a score for each class")
    index = int(value)
    if not classes:
        return str(index)
    if index >= len(classes):
        raise ValueError(f"class {index}, but there are only {len(classes)} class names")
    return classes[index]
