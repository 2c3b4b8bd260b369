"""Hashing files, and writing them so that a kill never leaves half of one under its name."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic_path(path: Path, *, private: bool = False, overwrite: bool = True) -> Iterator[Path]:
    """Yield a hidden file to fill, which becomes `path` once the block has ended well.

    A `private` file is readable by its owner alone from its first byte. Without `overwrite`,
    an existing `path` raises FileExistsError, also when two writers race.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    partial.touch(mode=0o600 if private else 0o666, exist_ok=False)
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if not overwrite:  # Claims the name. A hard link would too, but FAT has none.
            path.touch(mode=0o600, exist_ok=False)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes, *, private: bool = False, overwrite: bool = True) -> None:
    with atomic_path(path, private=private, overwrite=overwrite) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    write_bytes(path, text.encode(), private=private)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_json(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def write_json(path: Path, content: Any) -> None:
    write_text(path, as_json(content))
