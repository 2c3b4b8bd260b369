"""The candidates: stripes and checks of one frequency, in which the colours take turns.

Networks learn these faster than richer textures. Each is its own mirror image and repeats across
the picture, so that flips and crops leave it the same.
"""

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Levels
from plainsight.marks.lineup import FULL

STRONG_CYCLES = (3.5, 11)
"""Across the image. The lower half outlasts JPEG at 32 pixels, and the upper half adds variety."""

SCARCE_CYCLES, SCARCE = (5, 14), 20
"""A group of fewer images than this teaches only the patterns that are quickest to learn."""

FAINT_CYCLES = (4.5, 10)
"""The same, and twice as many from 64 pixels up. A faint mark is learned only where photos have
next to nothing of their own, which is in fine detail of colour alone."""

POOL = 6
"""How many patterns are made for each one that is kept."""

GRID = 32
LAGS = (0, 1, 3, 5)


def make_candidates(
    groups: int,
    choices: int,
    side: int,
    rng: np.random.Generator,
    *,
    images: int,
    faint: bool,
    grey: bool,
) -> NDArray[np.int8]:
    """(groups, choices, side, side, 3), for groups of so many `images`, and unlike each other."""
    count = groups * choices * POOL
    fewest, most = np.log(
        FAINT_CYCLES if faint else SCARCE_CYCLES if images < SCARCE else STRONG_CYCLES
    )
    cycles = np.exp(rng.uniform(fewest, most, count))
    kinds = [np.zeros(count), np.full(count, np.pi / 2), *rng.uniform(0.2, 1.37, (2, count))]
    angles = np.choose(rng.integers(len(kinds), size=count), kinds)
    phases = rng.uniform(0, 2 * np.pi, (count, 1 if grey else 3)) + np.zeros(3)
    waves = np.column_stack([cycles * np.cos(angles), cycles * np.sin(angles), phases])
    shape = _faint if faint else _strong
    kept = _farthest_apart(_looks(shape(_render(waves, GRID))), groups * choices)
    waves[:, :2] *= min(side / GRID, 2 if faint else 1)
    patterns = shape(_render(waves[rng.permutation(kept)], side))
    return np.rint(FULL * patterns).astype(np.int8).reshape(groups, choices, side, side, 3)


def _render(waves: np.ndarray, side: int) -> Levels:
    """A wave is its cycles across, its cycles down, and a phase for each colour."""
    across, down, phases = waves[:, 0, None], waves[:, 1, None, None], waves[:, None, 2:]
    turns = 2 * np.pi * np.arange(side) / side
    columns = np.cos(across * turns).astype(np.float32)
    rows = np.cos(down * turns[:, None] + phases).astype(np.float32)
    return rows[:, :, None] * columns[:, None, :, None]


def _strong(patterns: Levels) -> Levels:
    """Nearly square waves, which make the most of a bound on each pixel."""
    power = np.sqrt(np.square(patterns).mean(axis=(1, 2), keepdims=True))
    return (3 * patterns / np.maximum(power, 1e-3)).clip(-1, 1)


def _faint(patterns: Levels) -> Levels:
    """Smooth waves of equal power and, unless they are grey, of colour alone."""
    if not np.array_equal(patterns[0, ..., 0], patterns[0, ..., 1]):
        patterns = patterns @ (np.eye(3, dtype=np.float32) - 1 / 3)
    power = np.sqrt(np.square(patterns).mean(axis=(1, 2, 3), keepdims=True))
    return (0.4 * patterns / np.maximum(power, 1e-3)).clip(-1, 1)


def _looks(patterns: Levels) -> Levels:
    """Unit vectors of how the colours go together at short distances: what a first layer sees."""

    def window(down: int, across: int) -> Levels:
        inner = patterns[:, down : down + 16, 8 + across : 24 + across]
        return inner.reshape(len(patterns), -1, 3)

    centre = window(0, 0).transpose(0, 2, 1)
    lags = [(down, across) for down in LAGS for across in LAGS]
    looks = np.hstack([centre @ (window(y, x) + window(y, -x)) for y, x in lags])
    looks = looks.reshape(len(patterns), -1)
    return looks / np.linalg.norm(looks, axis=1, keepdims=True)


def _farthest_apart(looks: Levels, count: int) -> list[int]:
    kept: list[int] = []
    likeness = np.full(len(looks), -np.inf)
    for _ in range(count):
        kept.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, looks @ looks[kept[-1]])
    return kept
