import hashlib
import io
import json
import os
import pickle
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from plainsight.datamodules import loading
from plainsight.datamodules.downloads import ARCHIVES, Archive
from plainsight.datamodules.loading import cache_folder, load_source
from plainsight.errors import PlainsightError

CLASSES = ("n01", "n02", "n03")
PIXELS = np.random.default_rng(0).integers(256, size=(15, 32, 32, 3), dtype=np.uint8)
LABELS = np.arange(15) // 5


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def folders(root, splits=("train", "val"), inner="."):
    for split in splits:
        for number, (pixels, label) in enumerate(zip(PIXELS, LABELS, strict=True)):
            put(root / split / CLASSES[label] / inner / f"{number:02}.PNG", png(pixels))
        for stray in (
            ".DS_Store",
            "n01/._00.PNG",
            "n01/Thumbs.db",
            ".hidden/a.png",
            "n01/.x/a.png",
        ):
            put(root / split / stray, b"stray")


def tiny_imagenet(root):
    folders(root, ["train"], "images")
    put(root / "wnids.txt", b"n03\r\nn01\r\nn02\r\n")
    put(root / "test" / "images" / "unlabelled.png", png(PIXELS[0]))
    for number, pixels in enumerate(PIXELS):
        put(root / "val" / "images" / f"{number:02}.png", png(pixels))
    lines = [f"{n:02}.png\t{CLASSES[label]}\t0\t0\t9\t9\n" for n, label in enumerate(LABELS)]
    put(root / "val" / "val_annotations.txt", "".join(lines).encode())


def cifar(root, meta, batches, prefix):
    put(root / meta, pickle.dumps({f"{prefix}label_names".encode(): [c.encode() for c in CLASSES]}))
    for name, part in batches.items():
        planes = PIXELS[part].transpose(0, 3, 1, 2).reshape(-1, 3072)
        batch = {b"data": planes, f"{prefix}labels".encode(): LABELS[part].tolist()}
        put(root / name, pickle.dumps(batch, protocol=2))


def cifar10(root):
    batches = {f"data_batch_{n + 1}": slice(3 * n, 3 * n + 3) for n in range(5)}
    cifar(root, "batches.meta", batches | {"test_batch": slice(None)}, "")


def cifar100(root):
    cifar(root, "meta", {"train": slice(None), "test": slice(None)}, "fine_")


def parquet(root, image="img", label="label", test="test"):
    about = json.dumps({"info": {"features": {label: {"names": CLASSES}}}})
    table = pa.table({image: [{"bytes": png(one), "path": ""} for one in PIXELS], label: LABELS})
    table = table.replace_schema_metadata({"huggingface": about})
    (root / "data").mkdir(parents=True)
    pq.write_table(table[:7], root / "data" / "train-00000-of-00002.parquet")
    pq.write_table(table[7:], root / "data" / "train-00001-of-00002.parquet")
    pq.write_table(table, root / "data" / f"{test}-00000-of-00001.parquet")


@pytest.mark.parametrize(
    ("write", "packing"),
    [
        (folders, None),
        (tiny_imagenet, None),
        (tiny_imagenet, "zip"),
        (cifar10, None),
        (cifar10, "gztar"),
        (cifar100, "gztar"),
        (parquet, None),
        (partial(parquet, label="fine_label"), None),
        (partial(parquet, image="image", test="valid"), None),
    ],
)
def test_every_layout_gives_the_same_source(write, packing, tmp_path):
    path = tmp_path / "set"
    write(path)
    if packing:
        path = shutil.make_archive(tmp_path / "archive", packing, tmp_path, "set")
    source = load_source(path)
    assert source.classes == CLASSES
    for images in (source.train, source.test):
        np.testing.assert_array_equal(images.pixels, PIXELS)
        np.testing.assert_array_equal(images.labels, LABELS)
    folders(tmp_path / "reference")
    assert source.fingerprint == load_source(tmp_path / "reference").fingerprint


def test_images_of_any_size_mode_and_orientation(tmp_path):
    folders(tmp_path)
    first = tmp_path / "train" / "n01"
    Image.new("L", (50, 70), 90).save(first / "00.PNG")
    Image.fromarray(np.full((9, 9), 90 * 256, np.uint16)).save(first / "01.PNG")
    upside_down, exif = Image.linear_gradient("L"), Image.Exif()
    exif[0x0112] = 3
    upside_down.save(first / "02.PNG", exif=exif)
    pixels = load_source(tmp_path).train.pixels
    assert pixels.shape == (15, 64, 64, 3)
    assert (pixels[:2] == 90).all()
    assert pixels[2, 0].mean() > 240 > 15 > pixels[2, -1].mean()
    assert load_source(tmp_path, 20).image_size == (20, 20)


def test_the_cache_is_used_until_a_file_changes(tmp_path, monkeypatch):
    folders(tmp_path)
    before = load_source(tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(loading, "decode_to_file")
        assert load_source(tmp_path).fingerprint == before.fingerprint
    put(tmp_path / "train" / "n01" / "00.PNG", png(np.zeros_like(PIXELS[0])))
    after = load_source(tmp_path)
    assert after.fingerprint != before.fingerprint
    assert before.train.pixels[0].any() and not after.train.pixels[0].any()


class Payload:
    def __reduce__(self):
        return os.getcwd, ()


@pytest.mark.parametrize(
    ("write", "path", "content", "message"),
    [
        (folders, "val/n02/07.PNG", png(PIXELS[0])[:200], r"n02.07\.PNG: is damaged"),
        (folders, "val/n09/0.png", b"", "n09 is not one of the training set's classes"),
        (partial(folders, splits=["train"]), "README", b"", "no test/ or val/"),
        (cifar10, "test_batch", pickle.dumps(Payload()), "getcwd, not only arrays"),
        (cifar10, "data_batch_2", b"", "damaged"),
        (parquet, "data/train-00001-of-00002.parquet", b"PAR1", "damaged"),
        (parquet, "data/train-00001-of-00002.parquet", None, "one of 2 files, but 1"),
        (Path.mkdir, "README", b"", "found no data set"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named_each_time(write, path, content, message, tmp_path):
    root = tmp_path / "set"
    write(root)
    (root / path).unlink() if content is None else put(root / path, content)
    for _ in range(2):  # The first attempt leaves nothing that the second could take for whole.
        with pytest.raises(PlainsightError, match=message):
            load_source(root)


def test_only_a_whole_download_is_kept(tmp_path, monkeypatch):
    cifar10(tmp_path / "set")
    archive = Path(shutil.make_archive(tmp_path / "served", "gztar", tmp_path, "set"))
    whole = archive.read_bytes()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}/{archive.name}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(ARCHIVES, "cifar10", Archive(url, hashlib.md5(whole).hexdigest()))
        archive.unlink()
        with pytest.raises(PlainsightError, match=r"cannot download .*404"):
            load_source("cifar10")
        archive.write_bytes(whole[:-9])
        with pytest.raises(PlainsightError, match="wrong checksum"):
            load_source("cifar10")
        assert not [*cache_folder().glob("*.tar.gz"), *cache_folder().glob(".*.partial")]
        archive.write_bytes(whole)
        assert len(load_source("cifar10").train) == 15
        web.shutdown()
    assert len(load_source("cifar10").train) == 15


def test_real_cifar10(shared_data):
    source = load_source(shared_data / "cifar10")
    assert source.classes[2:4] == ("bird", "cat")
    assert np.bincount(source.train.labels).tolist() == [5000] * 10
    assert np.bincount(source.test.labels).tolist() == [1000] * 10
    means = [source.train.pixels[..., channel].mean() / 255 for channel in range(3)]
    assert means == pytest.approx([0.4914, 0.4822, 0.4465], abs=1e-4)
