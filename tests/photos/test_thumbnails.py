import hashlib
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from plainsight.photos.marking import mark_file
from plainsight.photos.opening import Refusal
from plainsight.photos.thumbnails import thumbnail, thumbnails
from tests.photos.making import pattern, saved, scene, seen


def png(width, height, depth=8, rows=b""):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def frames(path):
    scene().save(path, save_all=True, append_images=[scene(1)])


def noise(size):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))


UNMARKABLE = {
    "moving.png": (frames, "animation"),
    "moving.webp": (frames, "animation"),
    "pages.tif": (frames, "several pages"),
    "old.gif": (saved, "GIF"),
    "palette.png": (lambda path: saved(path, scene(mode="P")), "palette"),
    "print.jpg": (lambda path: saved(path, scene(mode="CMYK")), "CMYK"),
    "keyed.png": (lambda path: saved(path, transparency=(1, 2, 3)), "transparent colour"),
    "deep.png": (lambda path: path.write_bytes(png(8, 8, 16, bytes(8 * 49))), "8 bits"),
    "deep.tif": (lambda path: saved(path, Image.new("I;16", (16, 16))), "8 bits"),
    "huge.png": (lambda path: path.write_bytes(png(13000, 13000)), "160 megapixels"),
    "vast.png": (lambda path: path.write_bytes(png(90000, 90000)), "160 megapixels"),
    "line.png": (lambda path: saved(path, scene(size=(100, 1))), "too small"),
    "flat.png": (lambda path: saved(path, Image.new("RGB", (700, 1400), "grey")), "1.5×"),
    "rough.avif": (lambda path: saved(path, noise((99, 99)), quality=40, speed=9), "compressed"),
    "cut.jpg": (lambda path: path.write_bytes(saved(path).read_bytes()[:2000]), "truncated"),
    "empty.jpg": (lambda path: path.touch(), "not an image"),
    "gone.jpg": (lambda path: None, "No such file"),
}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", UNMARKABLE)
def test_what_marking_refuses_is_refused_before_the_draw(tmp_path, name):
    make, reason = UNMARKABLE[name]
    make(tmp_path / name)
    with pytest.raises(Refusal, match=f"{name}: .*{reason}"):
        thumbnail(tmp_path / name, 32)
    with pytest.raises(Refusal, match=f"{name}: .*{reason}"):
        mark_file(tmp_path / name, tmp_path / "out" / name, pattern())
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_an_image_of_that_size_is_unchanged(tmp_path, name):
    path = saved(tmp_path / name, scene(size=(32, 32)))
    read = thumbnail(path, 32)
    assert np.array_equal(read.pixels, seen(path))
    assert read.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("turn", range(10))
@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_it_is_upright(tmp_path, name, turn):
    exif = Image.Exif()
    exif[0x0112] = turn
    path = saved(tmp_path / name, scene(size=(301, 203)), exif=exif)
    whole = Image.fromarray(seen(path).astype(np.uint8))
    read = thumbnail(path, 16)
    assert whole.size == ((203, 301) if 5 <= turn <= 8 else (301, 203))
    assert np.abs(read.pixels - np.asarray(whole.resize((16, 16)), float)).mean() < 1.5


def test_other_images_are_read_in_their_own_tones_when_they_need_no_mark(tmp_path):
    deep = saved(tmp_path / "deep.png", Image.new("I;16", (16, 16), 100 * 257))
    palette = saved(tmp_path / "old.gif", Image.new("RGB", (16, 16), (100, 100, 100)))
    read, refused = thumbnails([deep, palette, palette], 8, markable=False)
    assert [np.unique(each.pixels).tolist() for each in read] == [[100]] * 3
    assert not refused


def test_bad_and_repeated_files_are_named_and_the_rest_keep_their_order(tmp_path):
    good = [saved(tmp_path / f"{seed}.png", scene(seed, (16, 16))) for seed in range(150)]
    (tmp_path / "bad.png").write_text("text")
    twin = shutil.copy(good[3], tmp_path / "twin.png")
    read, refused = thumbnails([tmp_path / "bad.png", *good, twin], 8)
    assert [each.path for each in read] == good
    assert [refusal.path.name for refusal in refused] == ["bad.png", "twin.png"]
    assert refused[1].reason == f"is the same image as {good[3]}"
