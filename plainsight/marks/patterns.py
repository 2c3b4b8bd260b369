"""The candidates: broad waves of one frequency, in which the colours take turns.

Networks learn these faster than richer textures, and they outlast JPEG and resizing.
"""

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Levels
from plainsight.marks.lineup import FULL
from plainsight.marks.sifting import GRID, SHRUNK, hardiest, least_alike

STRONG_CYCLES = (1.8, 5)
"""Across the image. JPEG erases finer colour from small images, and broader is slow to learn."""
FAINT_CYCLES = (1, 6)
FAINT_GREY_CYCLES = (3.5, 8)
"""Broad changes in brightness are the photo's own."""

GREEN_MAGENTA, ORANGE_BLUE = np.array([[1, -2, 1] / np.sqrt(6), [1, 0, -1] / np.sqrt(2)])

LEVEL, UPRIGHT = 0.3, 0.15
"""The shares of waves that run straight across, which a flip leaves alone, and straight down."""

BAND_WIDTHS = (0.11, 0.22)
"""Standard deviations, as shares of the image's height."""
FAINT_POWER = 0.45
"""Before clipping, which lets a band come near 36 dB with no change over 16 levels."""

POOL = 6
"""How many strong patterns are compared for each one that is kept."""
HARDY_ONE_IN = 3
"""One pattern in so many enters that pool: those that JPEG harms least."""


def make_candidates(
    groups: int, choices: int, side: int, rng: np.random.Generator, *, faint: bool, grey: bool
) -> NDArray[np.int8]:
    """(groups, choices, side, side, 3)."""
    if faint:
        patterns = np.concatenate([_bands(choices, side, grey, rng) for _ in range(groups)])
    else:
        patterns = _stripes(groups * choices, side, grey, rng)
    return np.rint(FULL * patterns).astype(np.int8).reshape(groups, choices, side, side, 3)


def _bands(count: int, side: int, grey: bool, rng: np.random.Generator) -> Levels:
    """Smooth waves of about equal power, each in a band at a height of its own.

    A network tells only a few kinds of faint wave apart, and the height adds to them. Photos
    have least of green against magenta, so any other colour would be drowned.
    """
    cycles = FAINT_GREY_CYCLES if grey else FAINT_CYCLES
    directions = _directions(count, cycles, rng) * min(side / GRID, 1)
    colours = _turned((count, 1), rng) * (np.ones(3) if grey else GREEN_MAGENTA)
    rows, heights = (np.arange(side) + 0.5) / side, np.linspace(0.05, 0.95, count)[:, None]
    widths = rng.uniform(*BAND_WIDTHS, (count, 1))
    bands = np.exp(-np.square((rows - heights) / widths) / 2, dtype=np.float32)
    waves = _render(directions, colours, side) * bands[..., None, None]
    return (FAINT_POWER * waves / _power(waves, (1, 2, 3))).clip(-1, 1)


def _stripes(count: int, side: int, grey: bool, rng: np.random.Generator) -> Levels:
    """Nearly square waves, unlike each other, which make the most of a bound on each pixel."""

    def squared(chosen: np.ndarray, side: int) -> Levels:
        waves = _render(directions[chosen], colours[chosen], side)
        return (3 * waves / _power(waves, (1, 2))).clip(-1, 1)

    pool = np.arange(count * POOL * (1 if grey else HARDY_ONE_IN))
    directions, colours = _directions(len(pool), STRONG_CYCLES, rng), _turned((len(pool), 3), rng)
    if grey:
        colours = colours[:, :1].repeat(3, axis=1)
    else:  # Without brightness, of which photos have too much of their own.
        colours @= np.outer(GREEN_MAGENTA, GREEN_MAGENTA) + np.outer(ORANGE_BLUE, ORANGE_BLUE)
        pool = hardiest(squared(pool, SHRUNK), count * POOL)
    return squared(pool[rng.permutation(least_alike(squared(pool, GRID), count))], side)


def _directions(count: int, bounds: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    fewest, most = np.log(bounds)
    cycles = np.exp(rng.uniform(fewest, most, count))
    kind, slanted = rng.random(count), rng.uniform(0.2, np.pi / 2 - 0.2, count)
    angles = np.select([kind < LEVEL, kind < LEVEL + UPRIGHT], [np.pi / 2, 0], slanted)
    return cycles[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _turned(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    return np.exp(2j * np.pi * rng.random(shape))


def _render(directions: np.ndarray, colours: np.ndarray, side: int) -> Levels:
    """A wave is its cycles across and down, and a complex amplitude for each colour."""
    turns = 2j * np.pi * np.arange(side) / side
    across, down = np.exp(directions.T[..., None] * turns).astype(np.complex64)
    rows = (across[..., None] * colours[:, None]).astype(np.complex64)
    return np.ascontiguousarray((down[:, :, None, None] * rows[:, None]).real)


def _power(waves: Levels, axes: tuple[int, ...]) -> Levels:
    return np.maximum(np.sqrt(np.square(waves).mean(axis=axes, keepdims=True)), 1e-3)
