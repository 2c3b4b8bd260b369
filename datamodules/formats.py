"""Finding the images and labels in a folder, whichever layout it has."""

import json
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plainsight.arrays import Pixels
from plainsight.errors import PlainsightError
from plainsight.photos.folders import find_classes

TEST_SPLITS = ("test", "val", "valid", "validation")

Stored = tuple[str, Path | bytes | Pixels]
"""An image not yet decoded, after the name that errors call it by."""


@dataclass(frozen=True)
class Split:
    labels: list[int]
    images: Callable[[], Iterator[Stored]]


@dataclass(frozen=True)
class Listing:
    classes: tuple[str, ...]
    train: Split
    test: Split


def list_images(root: Path) -> Listing | None:
    """What `root` holds, itself or in the one folder that its archive unpacked to."""
    if (root / "wnids.txt").is_file():
        return _tiny_imagenet(root)
    if (root / "batches.meta").is_file() or (root / "meta").is_file():
        return _cifar(root)
    if files := _visible([*root.glob("*.parquet"), *root.glob("*/*.parquet")]):
        return _parquet(root, files)
    if (root / "train").is_dir():
        return _class_folders(root)
    inside = _folders(root)
    return list_images(inside[0]) if len(inside) == 1 else None


def _visible(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if not path.name.startswith((".", "__MACOSX")))


def _folders(root: Path) -> list[Path]:
    return [path for path in _visible(root.iterdir()) if path.is_dir()]


def _files(labelled: list[tuple[Path, int]]) -> Split:
    return Split([label for _, label in labelled], lambda: ((str(p), p) for p, _ in labelled))


def _labelled(found: dict[str, list[Path]], classes: tuple[str, ...]) -> Split:
    if unknown := sorted(found.keys() - set(classes)):
        example = found[unknown[0]][0]
        raise PlainsightError(f"{unknown[0]} is not one of the training set's classes: {example}")
    label_of = {name: label for label, name in enumerate(classes)}
    return _files([(path, label_of[name]) for name, paths in found.items() for path in paths])


def _class_folders(root: Path) -> Listing:
    train = find_classes(root / "train")
    classes = tuple(train)
    for split in (root / name for name in TEST_SPLITS):
        if split.is_dir() and _folders(split):
            test = _labelled(find_classes(split), classes)
            return Listing(classes, _labelled(train, classes), test)
    raise PlainsightError(f"{root} has train/ but no test/ or val/ with a folder for each class")


def _tiny_imagenet(root: Path) -> Listing:
    classes = tuple(sorted((root / "wnids.txt").read_text("utf-8-sig").split()))
    lines = (root / "val" / "val_annotations.txt").read_text("utf-8-sig").splitlines()
    rows = sorted(line.split() for line in lines if line.strip())
    test = _files([(root / "val" / "images" / row[0], classes.index(row[1])) for row in rows])
    return Listing(classes, _labelled(find_classes(root / "train"), classes), test)


class _ArraysOnly(pickle.Unpickler):
    """CIFAR's files are pickles, and a pickle may otherwise run any code."""

    def find_class(self, module: str, name: str) -> Any:
        arrays = module.split(".")[0] == "numpy"
        if arrays and name in {"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"}:
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        if (module, name) == ("_codecs", "encode"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it holds {module}.{name}, not only arrays")


def _cifar(root: Path) -> Listing:
    def read(path: Path) -> dict[str, Any]:
        with path.open("rb") as file:
            content = _ArraysOnly(file, encoding="bytes").load()
        return {_text(key): value for key, value in content.items()}

    def split(paths: list[Path]) -> Split:
        batches = [read(path) for path in paths]
        planes = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32)
        labels = [int(label) for batch in batches for label in batch[f"{prefix}labels"]]
        return Split(labels, lambda: ((str(root), one) for one in planes.transpose(0, 2, 3, 1)))

    if (root / "meta").is_file():
        prefix, meta, train, test = "fine_", "meta", ["train"], "test"
    else:
        prefix, meta, test = "", "batches.meta", "test_batch"
        train = [f"data_batch_{number}" for number in range(1, 6)]
    classes = tuple(map(_text, read(root / meta)[f"{prefix}label_names"]))
    return Listing(classes, split([root / name for name in train]), split([root / test]))


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def _parquet(root: Path, files: list[Path]) -> Listing:
    import pyarrow.parquet as pq

    def shards(*splits: str) -> list[Path]:
        for name in splits:
            word = re.compile(rf"(?<![a-z]){name}(?![a-z])")
            if found := [path for path in files if word.search(str(path.relative_to(root)))]:
                for path in found:
                    _check_shards_complete(path, len(found))
                return found
        raise PlainsightError(f"{root} has no parquet files of a {' or '.join(splits)} split")

    def split(paths: list[Path]) -> Split:
        def images() -> Iterator[Stored]:
            for path in paths:
                batches = pq.ParquetFile(path).iter_batches(256, columns=[image])
                cells = (cell for batch in batches for cell in batch[image].to_pylist())
                yield from ((f"{path}, row {i}", cell["bytes"]) for i, cell in enumerate(cells))

        columns = [pq.ParquetFile(path).read([label])[label] for path in paths]
        return Split([int(value) for column in columns for value in column.to_pylist()], images)

    schema = pq.read_schema(shards("train")[0])
    image = next((name for name in ("img", "image") if name in schema.names), None)
    label = next((name for name in ("label", "fine_label") if name in schema.names), None)
    if image is None or label is None:
        raise PlainsightError(f"{root} needs the columns img or image, and label or fine_label")
    train, test = split(shards("train")), split(shards(*TEST_SPLITS))
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    names = about.get("info", {}).get("features", {}).get(label, {}).get("names")
    return Listing(tuple(map(str, names or range(max(train.labels) + 1))), train, test)


def _check_shards_complete(path: Path, found: int) -> None:
    if (total := re.search(r"-\d{5}-of-(\d{5})", path.name)) and int(total[1]) != found:
        raise PlainsightError(f"{path} is one of {int(total[1])} files, but {found} were found")
