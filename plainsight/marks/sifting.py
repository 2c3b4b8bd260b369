"""Keeping those of many patterns that outlast JPEG, and that a network can tell apart."""

import io
from math import gcd

import numpy as np
from PIL import Image

from plainsight.arrays import LUMA, Integers, Levels

GRID, SHRUNK = 32, 24
LAGS = (0, 1, 3, 5)


def hardiest(patterns: Levels, count: int) -> Integers:
    """Those of `patterns`, SHRUNK pixels wide, with the most colour left after JPEG 75."""
    edge = (0, GRID - SHRUNK)  # Up to whole blocks, as an encoder pads a small image.
    tiles = np.pad(128 + 16 * patterns, [(0, 0), edge, edge, (0, 0)], "edge").astype(np.uint8)
    columns = gcd(len(tiles), 24)  # One column could be taller than JPEG allows.
    sheet = np.hstack(list(tiles.reshape(columns, -1, GRID, 3)))
    Image.fromarray(sheet).save(file := io.BytesIO(), "JPEG", quality=75)
    decoded = np.stack(np.hsplit(np.asarray(Image.open(file)), columns)).reshape(tiles.shape)
    meant, left = _colour(patterns), _colour(decoded[:, :SHRUNK, :SHRUNK].astype(np.float32))
    return np.argsort(-(meant * left).sum(axis=1) / np.linalg.norm(meant, axis=1))[:count]


def _colour(images: Levels) -> Levels:
    return (images - (images @ LUMA)[..., None]).reshape(len(images), -1)


def least_alike(patterns: Levels, count: int) -> list[int]:
    """Each next one of `patterns`, GRID pixels wide, is the farthest from those before it."""
    looks = _looks(patterns)
    kept: list[int] = []
    likeness = np.full(len(looks), -np.inf)
    for _ in range(count):
        kept.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, looks @ looks[kept[-1]])
    return kept


def _looks(patterns: Levels) -> Levels:
    """Unit vectors of how the colours go together at short distances: what a first layer sees.

    Training flips images, so a pattern looks the same as its mirror image.
    """

    def seen(waves: Levels) -> Levels:
        def window(down: int, across: int) -> Levels:
            inner = waves[:, down : down + 16, 8 + across : 24 + across]
            return inner.reshape(len(waves), -1, 3)

        centre = window(0, 0).transpose(0, 2, 1)
        return np.hstack([centre @ window(down, across) for down in LAGS for across in LAGS])

    looks = (seen(patterns) + seen(patterns[:, :, ::-1])).reshape(len(patterns), -1)
    return looks / np.linalg.norm(looks, axis=1, keepdims=True)
