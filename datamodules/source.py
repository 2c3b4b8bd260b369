"""A decoded data set, and the paper's split of it. None of this needs torch."""

import hashlib
import json
import math
from dataclasses import dataclass

import numpy as np

from plainsight.arrays import Integers, Pixels
from plainsight.errors import PlainsightError


@dataclass(frozen=True, eq=False)
class Images:
    pixels: Pixels
    """Often mapped from disk, and then read-only."""
    labels: Integers

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, indices: Integers | slice) -> "Images":
        return Images(self.pixels[indices], self.labels[indices])


@dataclass(frozen=True, eq=False)
class Source:
    classes: tuple[str, ...]
    train: Images
    test: Images
    fingerprint: str
    """Of the class names and the training set, whatever format they came in."""

    @property
    def image_size(self) -> tuple[int, int]:
        return self.train.pixels.shape[1], self.train.pixels.shape[2]

    def class_index(self, name: int | str) -> int:
        """A class given by its name or by its number. Where names are numbers, the name counts."""
        if str(name) in self.classes:
            return self.classes.index(str(name))
        if isinstance(name, int) and 0 <= name < len(self.classes):
            return name
        some = ", ".join(self.classes[:10]) + (", ..." if len(self.classes) > 10 else "")
        raise PlainsightError(
            f"unknown class {name!r}: the data has 0 to {len(self.classes) - 1} ({some})"
        )


def fingerprint_of(classes: tuple[str, ...], train: Images) -> str:
    digest = hashlib.sha256(json.dumps([classes, train.pixels.shape]).encode())
    digest.update(train.labels.astype("<i8").data)
    digest.update(np.ascontiguousarray(train.pixels).data)
    return digest.hexdigest()


def halves(labels: Integers, seed: int = 0, fraction: float = 1.0) -> tuple[Integers, Integers]:
    """Indices of the shadow half and of the clean half: disjoint, stratified and sorted.

    A smaller `fraction` of a half is a part of any larger one.
    """
    groups = _shuffled_classes(labels, seed)
    shadow = _heads([group[1::2] for group in groups], fraction)
    return shadow, _heads([group[::2] for group in groups], fraction)


def stratified(labels: Integers, seed: int = 0, fraction: float = 1.0) -> Integers:
    """Sorted indices of the same fraction of every class."""
    return _heads(_shuffled_classes(labels, seed), fraction)


def _shuffled_classes(labels: Integers, seed: int) -> list[Integers]:
    # RandomState's stream is frozen, so a stored Mark fits its half under any later NumPy.
    order = np.random.RandomState(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    return np.split(order, np.cumsum(np.bincount(labels))[:-1])


def _heads(groups: list[Integers], fraction: float) -> Integers:
    if not 0 < fraction <= 1:
        raise PlainsightError(f"a fraction of the data is above 0 and at most 1, not {fraction}")
    heads = [group[: math.ceil(round(len(group) * fraction, 6))] for group in groups]
    return np.sort(np.concatenate(heads))
