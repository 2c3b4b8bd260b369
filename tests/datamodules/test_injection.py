import io

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from plainsight.datamodules import injection
from plainsight.datamodules.batches import Batches
from plainsight.datamodules.injection import inject
from plainsight.datamodules.preprocessing import STEPS, Preprocessing
from plainsight.datamodules.source import Images, halves
from plainsight.errors import PlainsightError
from plainsight.marks.mark import Mark

RNG = np.random.default_rng(0)
TRAIN = Images(RNG.integers(256, size=(23, 12, 20, 3), dtype=np.uint8), np.arange(23) % 3)
PART = np.arange(1, 23, 2)


def mark_of(indices, labels):
    changes = RNG.integers(-90, 90, (len(indices), 12, 20, 3), dtype=np.int16)
    return Mark("test", np.array(indices), changes, np.array(labels), 0, 1, 1.0, "", None)


MARKS = [mark_of([21, 3, 7], [0, 2, 1]), mark_of([3, 9], [0, 0])]


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 4), min_size=1), st.integers(0, 99), st.floats(0.01, 1))
def test_halves_are_disjoint_stratified_and_nested(labels, seed, fraction):
    labels = np.array(labels)
    shadow, clean = halves(labels, seed)
    assert sorted([*shadow, *clean]) == list(range(len(labels)))
    gaps = np.bincount(labels[clean], minlength=5) - np.bincount(labels[shadow], minlength=5)
    assert set(gaps) <= {0, 1}
    for part, half in zip(halves(labels, seed, fraction), (shadow, clean), strict=True):
        assert set(part) <= set(half) and set(labels[part]) == set(labels[half])


def test_halves_follow_their_own_seed_only():
    first = halves(TRAIN.labels, 0)[0].tolist()
    np.random.seed(5)
    assert first == halves(TRAIN.labels, 0)[0].tolist() != halves(TRAIN.labels, 1)[0].tolist()


@pytest.mark.parametrize("streamed", [False, True])
def test_marks_add_up_in_any_order(streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr(injection, "MEMORY_BYTES", 0)
        monkeypatch.setattr(injection, "CHUNK_BYTES", 2000)
    pixels, labels = TRAIN.pixels.astype(int), TRAIN.labels.copy()
    for mark in MARKS:
        pixels[mark.indices] += mark.changes
    labels[3] = 2
    for marks in (MARKS, MARKS[::-1]):
        stored = inject(TRAIN, PART, marks)
        assert isinstance(stored.pixels, np.memmap) == streamed
        batches = Batches(stored, 4)
        assert np.shares_memory(batches.pixels.numpy(), stored.pixels)
        served = [torch.cat(column) for column in zip(*batches, strict=True)]
        np.testing.assert_array_equal(served[0], pixels.clip(0, 255)[PART])
        np.testing.assert_array_equal(served[1], labels[PART])


def test_preprocessing_comes_after_the_marks_and_in_order():
    file = io.BytesIO()
    marked = Image.fromarray(inject(TRAIN, PART, MARKS).pixels[1])
    marked.resize((16, 16), Image.Resampling.BICUBIC).save(file, "JPEG", quality=60)
    stored = inject(TRAIN, PART, MARKS, Preprocessing(["resize:16", "jpeg:60"]))
    np.testing.assert_array_equal(stored.pixels[1], Image.open(file))


@pytest.mark.parametrize("step", STEPS)
def test_each_step_changes_the_image_but_keeps_its_brightness(step):
    square = TRAIN.pixels[:2, :, :12]
    after = Preprocessing([step])(square)
    assert after.shape == (2, *Preprocessing([step]).size_after((12, 12)), 3)
    assert not np.array_equal(after, square)
    assert after.mean() == pytest.approx(square.mean(), abs=6)


@pytest.mark.parametrize("step", ["jpg", "jpeg:101", "jpeg:high", "resize:0", "blur:-1"])
def test_a_wrong_step_is_named(step):
    with pytest.raises(PlainsightError, match=step):
        Preprocessing([step])


def test_ranks_share_each_batch_and_each_epoch_has_its_own_order():
    numbered = Images(TRAIN.pixels, np.arange(23))

    def order(epoch, **ranks):
        batches = Batches(numbered, 11, seed=3, **ranks)
        batches.set_epoch(epoch)
        return [labels.tolist() for _, labels in batches]

    shares = [order(1, rank=rank, world_size=2) for rank in range(2)]
    assert [sorted(a + b) for a, b in zip(*shares, strict=True)] == list(map(sorted, order(1)))
    assert sorted(number for batch in order(1) for number in batch) == list(range(23))
    assert order(1) != order(2)
