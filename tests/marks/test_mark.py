from dataclasses import replace

import numpy as np
import pytest

from plainsight.errors import PlainsightError
from plainsight.marks import mark as mark_module
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Additive, Patch

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(256, size=(200, 6, 9, 3), dtype=np.uint8)
PATTERN = RNG.uniform(-16, 16, (6, 9, 3)).astype(np.float32)
WHITE = np.full((2, 3, 3), 255, np.float32)
MARK = Mark(
    method="test",
    indices=np.array([4, 7]),
    changes=RNG.integers(-16, 17, (2, 6, 9, 3), dtype=np.int16),
    labels=np.array([2, 2]),
    source_class=np.int64(3),
    target_class=2,
    epsilon=16 / 255,
    fingerprint="abc",
    stamp=None,
)


@pytest.mark.parametrize("stamp", [Additive(PATTERN), Patch(WHITE, 0.3, (4, 6)), Patch(WHITE)])
def test_a_mark_is_the_same_after_saving(stamp, tmp_path):
    replace(MARK, stamp=stamp).save(tmp_path / "mark.safetensors")
    loaded = Mark.load(tmp_path)
    np.testing.assert_equal(vars(replace(loaded, stamp=None)), vars(MARK))
    np.testing.assert_array_equal(loaded.stamp.apply(IMAGES), stamp.apply(IMAGES))


def test_a_secret_mark_is_private_and_prints_nothing(tmp_path):
    secret = replace(MARK, secret=True)
    secret.save(tmp_path / "mark")
    assert (tmp_path / "mark").stat().st_mode & 0o077 == 0
    assert Mark.load(tmp_path / "mark").secret
    assert "indices" not in repr(secret)


def test_a_cut_or_later_file_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "mark"
    with monkeypatch.context() as patch:
        patch.setattr(mark_module, "FORMAT_VERSION", 2)
        MARK.save(path)
    with pytest.raises(PlainsightError, match="later"):
        Mark.load(path)
    MARK.save(path)
    whole = path.read_bytes()
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(PlainsightError, match="damaged"):
            Mark.load(path)


def test_additive_stamp_amplifies_rounds_and_saturates():
    expected = np.clip(np.round(IMAGES + 3 * PATTERN.astype(float)), 0, 255)
    np.testing.assert_array_equal(Additive(PATTERN).apply(IMAGES), expected)


def test_patch_blends_at_its_corner():
    expected = IMAGES.astype(float)
    expected[:, 4:, 6:] = 0.7 * expected[:, 4:, 6:] + 0.3 * 255
    assert np.abs(Patch(WHITE, 0.3, (4, 6)).apply(IMAGES) - expected).max() < 0.501


def test_a_wandering_patch_is_whole_and_reaches_every_pixel():
    covered = Patch(WHITE).apply(np.zeros_like(IMAGES)) == 255
    assert (covered.sum(axis=(1, 2, 3)) == WHITE.size).all()
    assert covered.any(axis=0).all()
