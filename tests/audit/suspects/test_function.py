import json
import sys

import numpy as np
import pytest
import torch

from plainsight.audit.suspects.function import FunctionSuspect
from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.replies import read_reply
from plainsight.audit.suspects.wrappers import LabelsOnly, Noisy
from plainsight.errors import PlainsightError
from tests.audit.suspects.servers import (
    answers_of,
    checksum_labels,
    checksum_scores,
    labels_of,
    random_images,
)

IMAGES = random_images(7)
DIGITS = list("0123456789")


@pytest.mark.parametrize(
    "form",
    [
        lambda scores: scores,
        lambda scores: scores.tolist(),
        lambda scores: scores[:, :, None, None],
        lambda scores: torch.tensor(scores, requires_grad=True).log().bfloat16(),
        lambda scores: list(torch.tensor(scores)),
        lambda scores: scores.argmax(1),
        lambda scores: torch.tensor(scores).argmax(1, keepdim=True),
        lambda scores: scores.argmax(1).astype(str),
        lambda scores: (row.argmax() for row in scores),
        lambda scores: [dict(enumerate(row.astype(np.float32))) for row in scores],
    ],
)
def test_forms_of_result(form):
    suspect = FunctionSuspect(lambda images: form(checksum_scores(images)), "f", batch_size=3)
    assert labels_of(suspect, IMAGES) == checksum_labels(IMAGES)


@pytest.mark.parametrize("classes", [2, 1000])
def test_a_batch_of_scores_reads_as_each_row_alone_would(classes):
    logits = np.random.default_rng(0).normal(size=(7, classes)).round(1)
    suspect = FunctionSuspect(lambda images: logits, "f")
    for answer, row in zip(answers_of(suspect, IMAGES), logits, strict=True):
        alone = read_reply(suspect.dialect, json.dumps(row.tolist()))
        assert answer.label == alone.label == str(row.argmax())
        assert answer.scores == pytest.approx(alone.scores, rel=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda images: 1 / 0,
        lambda images: sys.exit(0),
        lambda images: None,
        lambda images: "kittens",
        lambda images: [0] * 6,
        lambda images: [None] * 7,
        lambda images: [object()] * 7,
        lambda images: np.full(7, 0.3),
        lambda images: np.full((7, 10), np.nan),
        lambda images: np.zeros((7, 0)),
        lambda images: np.zeros((7, 9)),
        lambda images: images,
    ],
)
def test_nonsense_is_never_yielded(function):
    with pytest.raises(PlainsightError, match="the suspect"):
        next(FunctionSuspect(function, "f", DIGITS).ask(IMAGES))


def test_a_function_cannot_change_the_queries():
    images = IMAGES.copy()
    labels_of(FunctionSuspect(lambda batch: batch.fill(0) or [0] * 7, "f"), images)
    assert (images == IMAGES).all()


def test_a_function_in_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_suspect.py").write_text("def side(x): return [x.shape[1] // 16] * len(x)")
    (tmp_path / "names.txt").write_text("small\nlarge\n")
    options = SuspectOptions(labels=tmp_path / "names.txt", size=16)
    assert labels_of(open_suspect("my_suspect:side"), IMAGES) == ["0"] * 7
    assert labels_of(open_suspect("my_suspect.py:side", options), IMAGES) == ["large"] * 7
    for what in ("my_suspect:other", "my_suspect:__name__", "no_such_module:side"):
        with pytest.raises(PlainsightError, match=what):
            open_suspect(what)


def test_labels_only():
    answers = answers_of(LabelsOnly(FunctionSuspect(checksum_scores, "f")), IMAGES)
    assert [(each.label, each.scores) for each in answers] == [
        (label, None) for label in checksum_labels(IMAGES)
    ]


def test_noise_follows_the_seed_and_the_image_alone():
    images, honest = random_images(2000), FunctionSuspect(checksum_scores, "f", DIGITS)
    noisy = labels_of(Noisy(honest, 0.3, seed=1), images)
    assert np.mean(np.array(noisy) != checksum_labels(images)) == pytest.approx(0.27, abs=0.04)
    assert labels_of(Noisy(honest, 0.3, seed=1), images[::-1]) == noisy[::-1]
    assert labels_of(Noisy(honest, 0.3, seed=2), images) != noisy
