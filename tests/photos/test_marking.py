import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from plainsight.errors import PlainsightError
from plainsight.photos.marking import mark_file
from plainsight.photos.opening import Refusal
from plainsight.photos.thumbnails import thumbnail
from tests.photos.making import SAMPLES, pattern, psnr, saved, scene, seen

FILES = [
    ("a.jpg", "RGB", {"quality": 40}),
    ("a.JPG", "RGB", {"quality": 95, "subsampling": 0, "progressive": True}),
    ("a.jpg", "L", {}),
    ("a.png", "RGB", {}),
    ("a.png", "LA", {}),
    ("a.png", "RGBA", {}),
    ("really-a-png.jpg", "RGB", {"format": "PNG"}),
    ("a.webp", "RGB", {}),
    ("a.webp", "RGBA", {"exact": True}),
    ("a.webp", "RGBA", {"lossless": True}),
    ("a.tif", "RGBA", {}),
    ("a.tif", "L", {"compression": "tiff_lzw"}),
    ("a.tif", "RGB", {"compression": "tiff_adobe_deflate", "strip_size": 5000}),
    ("a.tif", "RGB", {"compression": "jpeg", "quality": 90}),
    ("a.avif", "RGB", {"speed": 9}),
    ("a.avif", "RGBA", {"speed": 9}),
    ("a.heic", "RGB", {"quality": 70}),
]


def assert_well_marked(source, destination, mark):
    before = source.read_bytes()
    result = mark_file(source, destination, mark)
    assert source.read_bytes() == before
    with Image.open(source) as old, Image.open(destination) as new:
        assert (new.format, new.mode) == (old.format.replace("MPO", "JPEG"), old.mode)
        assert new.getexif().get(0x0112, 1) == 1
        assert getattr(new, "n_frames", 1) == 1
        assert new.info.get("icc_profile") == old.info.get("icc_profile")
    assert np.array_equal(seen(source, "RGBA")[..., 3], seen(destination, "RGBA")[..., 3])
    assert destination.stat().st_size <= 1.5 * len(before)

    measured = psnr(source, destination)
    assert measured >= 36
    assert measured < 36.5 or result.strength == 16
    assert result.psnr == pytest.approx(measured, abs=0.15)
    assert result.survival > 0.7
    change = thumbnail(destination, 64).pixels - thumbnail(source, 64).pixels.astype(float)
    assert np.corrcoef(change.mean(axis=-1).ravel(), mark.mean(axis=-1).ravel())[0, 1] > 0.6


@pytest.mark.parametrize(("name", "mode", "options"), FILES)
def test_each_format_keeps_its_form_within_the_limits(tmp_path, name, mode, options):
    source = saved(tmp_path / name, scene(mode=mode), **options)
    assert_well_marked(source, tmp_path / "out" / name, pattern())


@pytest.mark.parametrize(
    ("name", "size", "turn"),
    [("a.jpg", (2603, 1701), 1), ("a.jpg", (2603, 1701), 6), ("a.webp", (1301, 801), 8)],
)
def test_large_photos_are_judged_from_a_sample_and_still_keep_the_limits(
    tmp_path, name, size, turn
):
    exif = Image.Exif()
    exif[0x0112] = turn
    source = saved(tmp_path / name, scene(size=size), quality=90, exif=exif)
    assert_well_marked(source, tmp_path / "out" / name, pattern())


REFUSED_SAMPLES = {
    "16bit.cropped.tif": "8 bits",
    "hopper.gif": "GIF",
    "iss634.webp": "animation",
    "pil123p.png": "palette",
    "pil_sample_cmyk.jpg": "CMYK",
    "rot1mir0.avif": "too compressed",
}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample photos are not here")
def test_every_sample_photo_is_right_or_refused_with_its_reason(tmp_path):
    for source in sorted(SAMPLES.iterdir()):
        if source.name in REFUSED_SAMPLES:
            with pytest.raises(Refusal, match=REFUSED_SAMPLES[source.name]):
                thumbnail(source, 32)
        else:
            assert_well_marked(source, tmp_path / source.name, pattern())


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(32, 128), st.floats(1, 255), st.sampled_from(["png", "tif"]))
def test_a_lossless_image_on_the_patterns_grid_is_marked_exactly(
    tmp_path_factory, side, strength, suffix
):
    folder = tmp_path_factory.mktemp("exact")
    random = np.random.default_rng(side)
    pixels = random.integers(0, 256, (side, side, 3), np.uint8)
    mark = random.uniform(-1, 1, pixels.shape).astype(np.float32)
    source = saved(folder / f"a.{suffix}", Image.fromarray(pixels))
    result = mark_file(source, folder / f"b.{suffix}", mark, strength)
    assert np.array_equal(
        seen(result.destination), (pixels + np.round(strength * mark)).clip(0, 255)
    )
    assert (result.strength, result.survival) == (strength, 1)


def test_an_explicit_strength_lifts_the_floor(tmp_path):
    result = mark_file(saved(tmp_path / "a.jpg"), tmp_path / "b.jpg", pattern(), 16)
    assert psnr(result.source, result.destination) == pytest.approx(result.psnr, abs=0.01)
    assert result.psnr < 28


def test_the_mark_is_fainter_in_a_smooth_sky(tmp_path):
    random = np.random.default_rng(0)
    pixels = random.integers(90, 170, (256, 256, 3), np.uint8)
    pixels[:128] = (120, 160, 220)
    source = saved(tmp_path / "a.tif", Image.fromarray(pixels))
    change = seen(mark_file(source, tmp_path / "b.tif", pattern()).destination) - pixels
    assert 0 < change[:128].std() < 0.5 * change[128:].std()


def test_a_faint_pattern_is_never_raised_past_16_levels(tmp_path):
    result = mark_file(saved(tmp_path / "a.png"), tmp_path / "b.png", pattern() / 10)
    assert result.strength == 16


@pytest.mark.parametrize("strength", [0, 0.06, 256, float("nan")])
def test_a_senseless_strength_is_refused(tmp_path, strength):
    with pytest.raises(PlainsightError, match="8-bit levels"):
        mark_file(saved(tmp_path / "a.png"), tmp_path / "b.png", pattern(), strength)
