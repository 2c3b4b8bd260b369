"""Which images to mark: those that a network can best learn through the mark."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Floats, Integers, Levels, Pixels

SMOOTHNESS = 3.0
"""The loss that an image is worth for being e times smoother, which lets the mark stand out."""

HARD_ENOUGH = 0.04
"""An image with a lower chance teaches no more, and a suspect seldom gives it the owner's label."""

EDGE_FLOOR = 3.0
LEAST_CHANCE = 1e-6
BATCH = 1024
TRIED = 16
"""The most images of a group on which the shadow sees every candidate."""


Shadow = Callable[[Pixels], Floats]
"""The chance that a shadow model gives to the owner's class, for each image."""


def liking(shadow: Shadow | None, images: Pixels, changes: np.ndarray) -> Integers:
    """The shadow's mean log odds under each change, in hundredths.

    Networks tend to agree on which patterns disturb an image, and the audit takes that out.
    """
    if shadow is None:
        return np.zeros(len(changes), np.int64)
    shown = np.rint(images[:TRIED] + changes[:, None]).clip(0, 255).astype(np.uint8)
    chances = shadow(np.concatenate(list(shown))).clip(LEAST_CHANCE, 1 - 1e-3)
    odds = np.log(chances / (1 - chances)).reshape(len(changes), -1)
    return np.rint(100 * odds.mean(axis=1)).astype(np.int64)


def best_first(pixels: Pixels, shadow: Shadow | None) -> Integers:
    """Hard and smooth images first, and grey ones, which take no colour, last."""
    looks = [_look(pixels[start : start + BATCH]) for start in range(0, len(pixels), BATCH)]
    layout, edges, directions = (np.concatenate(each) for each in zip(*looks, strict=True))
    if shadow is None:
        # Images unlike the rest of their class are about twice as hard as its average.
        centred = (layout, edges, directions)
        merit = -np.sum([unit @ unit.mean(axis=0) for unit in map(_unit, centred)], axis=0)
    else:
        losses = -np.log(np.maximum(shadow(pixels), HARD_ENOUGH))
        merit = losses - SMOOTHNESS * np.log(EDGE_FLOOR + edges.mean(axis=(1, 2, 3)))
    return np.lexsort((-merit, is_grey(pixels)))


def is_grey(pixels: Pixels) -> NDArray[np.bool_]:
    sample = pixels[:, ::4, ::4]
    return (sample == sample[..., :1]).all(axis=(1, 2, 3))


def _look(pixels: Pixels) -> tuple[np.ndarray, ...]:
    """On a 4×4 grid: the colours, the edges in four directions, and which direction leads."""
    places = np.arange(32) * pixels.shape[1] // 32
    coarse = pixels[:, places[:, None], places].astype(np.float32)
    down, across = np.gradient(coarse @ np.full(3, 1 / 3, np.float32), axis=(1, 2))
    slopes = np.abs(np.stack([down, across, 0.7 * (down + across), 0.7 * (down - across)], -1))
    layout, edges = (
        each.reshape(len(pixels), 4, 8, 4, 8, -1).mean(axis=2).mean(axis=3)
        for each in (coarse, slopes)
    )
    return layout, edges, edges - edges.mean(axis=-1, keepdims=True)


def _unit(features: Levels) -> Levels:
    flat = features.reshape(len(features), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    return flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-6)
