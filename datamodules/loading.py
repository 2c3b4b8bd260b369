"""Opening a source: decoded once, then mapped from the cache."""

import hashlib
import json
import os
import pickle
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from filelock import FileLock

from plainsight.datamodules.decoding import decode_to_file, natural_size
from plainsight.datamodules.downloads import ARCHIVES, download
from plainsight.datamodules.formats import Listing, list_images
from plainsight.datamodules.generated import generate
from plainsight.datamodules.source import Images, Source, fingerprint_of
from plainsight.errors import PlainsightError
from plainsight.files import atomic_path, write_json

GENERATED = "generated"
MAX_SIDE = 1024
CACHE_VERSION = 1
_DAMAGE = (ValueError, TypeError, LookupError, EOFError, pickle.PickleError, tarfile.TarError)


def cache_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("PLAINSIGHT_CACHE") or shared / "plainsight")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def load_source(source: str | Path, image_size: int | None = None) -> Source:
    """Open cifar10, cifar100, tiny-imagenet, generated, or a folder or archive of images.

    Images are resized to a square of `image_size`. Without it they keep their size, if they
    share one of at most 256 pixels, and otherwise become 64×64.
    """
    if image_size is not None and not 8 <= image_size <= MAX_SIDE:
        raise PlainsightError(f"the image size is from 8 to {MAX_SIDE} pixels, not {image_size}")
    path = _locate(source)
    name = hashlib.sha256(os.fsencode(f"{path} {image_size}")).hexdigest()[:16]
    folder = cache_folder() / name
    index, state = folder / "index.json", [CACHE_VERSION, _state_of(path)]
    with FileLock(f"{folder}.lock"):
        if not index.exists() or json.loads(index.read_bytes())["state"] != state:
            shutil.rmtree(folder, ignore_errors=True)
            try:
                with _listing(path) as listing:
                    _decode(listing, image_size, folder, source)
            except (*_DAMAGE, zipfile.BadZipFile) as error:
                raise PlainsightError(f"the data in {source} is damaged: {error}") from error
            about = {"source": str(source), "state": state, "classes": listing.classes}
            # The index comes last: without it, the folder is decoded again.
            fingerprint = fingerprint_of(listing.classes, _mapped(folder, "train"))
            write_json(index, about | {"fingerprint": fingerprint})
        stored = json.loads(index.read_bytes())
        train, test = _mapped(folder, "train"), _mapped(folder, "test")
    return Source(tuple(stored["classes"]), train, test, stored["fingerprint"])


def _locate(source: str | Path) -> Path | None:
    if source == GENERATED:
        return None
    if isinstance(source, str) and source in ARCHIVES:
        return download(ARCHIVES[source], cache_folder())
    path = Path(source).expanduser()
    if not source or not path.exists():
        names = ", ".join([*ARCHIVES, GENERATED])
        raise PlainsightError(f"no data source {str(source)!r}: give a path, or one of {names}")
    return path.resolve()


def _state_of(path: Path | None) -> str:
    """Changes whenever a file under `path` does."""

    def describe(entry: Path | os.DirEntry[str]) -> str:
        if entry.is_dir():
            inside = [describe(one) for one in os.scandir(entry) if not one.name.startswith(".")]
            return f"{entry.name}/{hashlib.sha256(os.fsencode(str(sorted(inside)))).hexdigest()}"
        status = entry.stat()
        return f"{entry.name} {status.st_size} {status.st_mtime_ns}"

    return describe(path or Path(__file__).with_name("generated.py"))


@contextmanager
def _listing(path: Path | None) -> Iterator[Listing]:
    with TemporaryDirectory(dir=cache_folder(), prefix=".unpacked-") as unpacked:
        if path is None:
            listing: Listing | None = generate()
        elif path.is_dir():
            listing = list_images(path)
        else:
            shutil.unpack_archive(path, unpacked, filter=None if path.suffix == ".zip" else "data")
            listing = list_images(Path(unpacked))
        if listing is None:
            raise PlainsightError(
                f"found no data set in {path}: expected train/CLASS/ and test/CLASS/ folders, "
                "parquet files, or CIFAR's or Tiny-ImageNet's own layout"
            )
        yield listing


def _decode(listing: Listing, image_size: int | None, folder: Path, source: str | Path) -> None:
    splits = {"train": listing.train, "test": listing.test}
    for name, split in splits.items():
        if not split.labels:
            raise PlainsightError(f"{source} has no {name} images")
        if min(split.labels) < 0 or max(split.labels) >= len(listing.classes):
            raise PlainsightError(f"{source} has {name} images whose label is none of its classes")
    if len(listing.classes) < 2:
        raise PlainsightError(f"{source} has one class, and a classifier needs two or more")
    size = (image_size, image_size) if image_size else natural_size(listing.train)
    for name, split in splits.items():
        with atomic_path(folder / f"{name}.npy") as partial:
            decode_to_file(split, size, partial)
        with atomic_path(folder / f"{name}-labels.npy") as partial, partial.open("wb") as file:
            np.save(file, np.array(split.labels, np.int64))


def _mapped(folder: Path, name: str) -> Images:
    pixels = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
    return Images(pixels, np.load(folder / f"{name}-labels.npy"))
