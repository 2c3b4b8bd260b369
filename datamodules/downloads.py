"""The official archives of the paper's data sets."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from plainsight.errors import PlainsightError
from plainsight.files import atomic_path


@dataclass(frozen=True)
class Archive:
    url: str
    md5: str


ARCHIVES = {
    "cifar10": Archive(
        "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz",
        "c58f30108f718f92721af3b95e74349a",
    ),
    "cifar100": Archive(
        "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
        "eb9058c3a382ffc7106e4002c42a8d85",
    ),
    "tiny-imagenet": Archive(
        "http://cs231n.stanford.edu/tiny-imagenet-200.zip",
        "90528d7ca1a48142e341f4ef8d21d0de",
    ),
}


def download(archive: Archive, folder: Path) -> Path:
    """The archive's file in `folder`. It gets its name only once its checksum is right."""
    path = folder / archive.url.rsplit("/", 1)[1]
    with FileLock(f"{path}.lock"):
        if not path.exists():
            with atomic_path(path) as partial:
                if _fetch(archive.url, partial) != archive.md5:
                    raise PlainsightError(f"the download of {archive.url} has the wrong checksum")
    return path


def _fetch(url: str, path: Path) -> str:
    import httpx

    digest = hashlib.md5(usedforsecurity=False)
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as reply:
            reply.raise_for_status()
            total = int(reply.headers.get("content-length", 0))
            with path.open("wb") as file, tqdm(desc=url, total=total, unit_scale=True) as bar:
                for chunk in reply.iter_bytes():
                    digest.update(chunk)
                    bar.update(file.write(chunk))
    except httpx.HTTPError as error:
        raise PlainsightError(
            f"cannot download {url} ({error}); fetch it yourself and give its path as the source"
        ) from error
    return digest.hexdigest()
