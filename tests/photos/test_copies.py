import numpy as np
import pytest
from PIL import Image, ImageFilter

from plainsight.photos.copies import find_marks, near_copies
from plainsight.photos.marking import mark_file
from plainsight.photos.thumbnails import thumbnail
from tests.photos.making import pattern, saved, scene

COUNT = 12
PATTERNS = [pattern(seed) for seed in range(COUNT)]
PLATFORMS = {
    "as it was": lambda image: image,
    "resized": lambda image: image.resize((100, 67), Image.Resampling.LANCZOS),
    "sharpened": lambda image: image.filter(ImageFilter.UnsharpMask()),
    "brighter": lambda image: image.point(lambda level: level * 1.05),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    sources = [saved(folder / f"{seed}.png", scene(seed)) for seed in range(COUNT)]
    marked = [
        mark_file(source, folder / "out" / source.name, mark).destination
        for source, mark in zip(sources, PATTERNS, strict=True)
    ]
    return sources, marked


def read(paths, side=64):
    return np.stack([thumbnail(path, side, markable=False).pixels for path in paths])


def downloaded(paths, platform, folder):
    change = PLATFORMS[platform]
    return read(saved(folder / "x.jpg", change(Image.open(path)), quality=70) for path in paths)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_only_a_marked_copy_passes(files, tmp_path, platform):
    sources, marked = files
    originals = read(sources)
    found = find_marks(downloaded(marked, platform, tmp_path), originals, PATTERNS)
    assert [each.original for each in found] == list(range(COUNT))
    assert all(0.6 < each.share <= 1 for each in found)

    found = find_marks(downloaded(sources, platform, tmp_path), originals, PATTERNS)
    assert [each.original for each in found] == list(range(COUNT))
    assert not any(each.share for each in found)


def test_another_keys_mark_and_another_photo_do_not_pass(files):
    sources, marked = files
    found = find_marks(read(marked), read(sources), PATTERNS[1:] + PATTERNS[:1])
    assert not any(each.share for each in found)
    # These carry the very pattern that is looked for, but on other photos.
    found = find_marks(read(marked[:1]), read(sources[1:]), PATTERNS[:1] * (COUNT - 1))
    assert (found[0].original, found[0].share) == (None, 0)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_black_and_white_photo_carries_its_mark_in_either_mode(tmp_path, mode):
    source = saved(tmp_path / "a.png", scene(mode="L").convert(mode), compress_level=0)
    mark = pattern()[..., :1] * np.float32([1, 1, 1] if mode == "L" else [1, -0.51, 0])
    marked = mark_file(source, tmp_path / "b.png", mark).destination
    [found] = find_marks(read([marked]), read([source]), [mark])
    assert found.share > 0.7


def test_the_share_follows_the_amplitude(files):
    originals = read(files[0])
    copies = (originals + np.round(8 * np.stack(PATTERNS))).clip(0, 255).astype(np.uint8)
    shares = [each.share for each in find_marks(copies, originals, PATTERNS, strength=16)]
    assert shares == pytest.approx([0.5] * COUNT, abs=0.03)


def test_near_copies_are_told_from_other_images(files, tmp_path):
    sources, marked = files
    originals = read(sources, 32)
    assert near_copies(downloaded(marked, "resized", tmp_path), originals).all()
    assert near_copies(read(marked)[:, :, ::-1], originals).all()
    others = np.stack([scene(seed, (32, 32)) for seed in range(100, 400)])
    others[280] = originals[0]
    assert np.flatnonzero(near_copies(others, originals)).tolist() == [280]
