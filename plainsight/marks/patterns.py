"""The candidates: broad stripes of one frequency, in which the colours take turns.

Networks learn these faster than richer textures. They repeat across the picture, so that a crop
only shifts them, and are broad enough to outlast JPEG and resizing.
"""

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Levels
from plainsight.marks.lineup import FULL
from plainsight.marks.sifting import GRID, SHRUNK, hardiest, least_alike

STRONG_CYCLES = (1.8, 5)
"""Across the image. JPEG erases finer colour from small images, and broader is slow to learn."""

FAINT_CYCLES = (3.5, 8)
"""A faint mark is learned only where photos have little colour of their own."""

GREEN_MAGENTA, ORANGE_BLUE = np.array([[1, -2, 1] / np.sqrt(6), [1, 0, -1] / np.sqrt(2)])
FAINT_ORANGE = 0.5
"""Photos are full of orange against blue, which drowns a faint pattern of those colours."""

LEVEL, UPRIGHT = 0.3, 0.15
"""The shares of stripes that run straight across, which a flip leaves alone, and straight down."""

POOL = 6
"""How many patterns are compared for each one that is kept."""
HARDY_ONE_IN = 3
"""One strong pattern in so many enters that pool: those that JPEG harms least."""


def make_candidates(
    groups: int, choices: int, side: int, rng: np.random.Generator, *, faint: bool, grey: bool
) -> NDArray[np.int8]:
    """(groups, choices, side, side, 3), unlike each other."""
    pool, shape = groups * choices * POOL, _faint if faint else _strong
    tried = pool if faint or grey else pool * HARDY_ONE_IN
    directions, colours = _directions(tried, faint, rng), _colours(tried, faint, grey, rng)
    if faint:
        directions *= min(side / GRID, 1)
    if tried > pool:
        hardy = hardiest(shape(_render(directions, colours, SHRUNK)), pool)
        directions, colours = directions[hardy], colours[hardy]
    kept = least_alike(shape(_render(directions, colours, GRID)), groups * choices)
    order = rng.permutation(kept)
    patterns = shape(_render(directions[order], colours[order], side))
    return np.rint(FULL * patterns).astype(np.int8).reshape(groups, choices, side, side, 3)


def _directions(count: int, faint: bool, rng: np.random.Generator) -> np.ndarray:
    fewest, most = np.log(FAINT_CYCLES if faint else STRONG_CYCLES)
    cycles = np.exp(rng.uniform(fewest, most, count))
    kind, slanted = rng.random(count), rng.uniform(0.2, np.pi / 2 - 0.2, count)
    angles = np.select([kind < LEVEL, kind < LEVEL + UPRIGHT], [np.pi / 2, 0], slanted)
    return cycles[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _colours(count: int, faint: bool, grey: bool, rng: np.random.Generator) -> np.ndarray:
    """Without brightness, of which photos have too much of their own, unless they are grey."""
    turned = np.exp(2j * np.pi * rng.random((count, 3)))
    if grey:
        return turned[:, :1].repeat(3, axis=1)
    orange = (FAINT_ORANGE if faint else 1) * np.outer(ORANGE_BLUE, ORANGE_BLUE)
    return turned @ (np.outer(GREEN_MAGENTA, GREEN_MAGENTA) + orange)


def _render(directions: np.ndarray, colours: np.ndarray, side: int) -> Levels:
    """A wave is its cycles across and down, and a complex amplitude for each colour."""
    turns = 2j * np.pi * np.arange(side) / side
    across, down = np.exp(directions.T[..., None] * turns).astype(np.complex64)
    rows = (across[..., None] * colours[:, None]).astype(np.complex64)
    return np.ascontiguousarray((down[:, :, None, None] * rows[:, None]).real)


def _strong(patterns: Levels) -> Levels:
    """Nearly square waves, which make the most of a bound on each pixel."""
    power = np.sqrt(np.square(patterns).mean(axis=(1, 2), keepdims=True))
    return (3 * patterns / np.maximum(power, 1e-3)).clip(-1, 1)


def _faint(patterns: Levels) -> Levels:
    """Smooth waves of equal power."""
    power = np.sqrt(np.square(patterns).mean(axis=(1, 2, 3), keepdims=True))
    return (0.4 * patterns / np.maximum(power, 1e-3)).clip(-1, 1)
