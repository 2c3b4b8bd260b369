"""Which images to mark: those that a network can best learn through the mark."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Floats, Integers, Levels, Pixels

SMOOTHNESS = 3.0
"""The loss that an image is worth for being e times smoother, which lets the mark stand out."""

EDGE_FLOOR = 3.0
LEAST_CHANCE = 1e-6
BATCH = 1024


def shadow_losses(scores: Sequence[Mapping[str, float]], label: str) -> Floats:
    """How hard each image of a class is, from a shadow model's top scores for each.

    A shadow that never names `label` is held to the labels that it mostly gives to the class.
    """
    usual = {label: 1.0}
    if not any(label in each for each in scores):
        totals: Counter[str] = Counter()
        for each in scores:
            totals.update(each)
        most = max(totals.values())
        usual = {name: (total / most) ** 2 for name, total in totals.items()}
    chances = [sum(usual.get(name, 0) * score for name, score in each.items()) for each in scores]
    return -np.log(np.maximum(chances, LEAST_CHANCE))


def best_first(pixels: Pixels, losses: Floats | None) -> Integers:
    """Hard and smooth images first, and grey ones, which take no colour, last."""
    looks = [_look(pixels[start : start + BATCH]) for start in range(0, len(pixels), BATCH)]
    layout, edges, directions = (np.concatenate(each) for each in zip(*looks, strict=True))
    if losses is None:
        # Images unlike the rest of their class are about twice as hard as its average.
        centred = (layout, edges, directions)
        merit = -sum(unit @ unit.mean(axis=0) for unit in map(_unit, centred))
    else:
        merit = losses - SMOOTHNESS * np.log(EDGE_FLOOR + edges.mean(axis=(1, 2, 3)))
    return np.lexsort((-merit, is_grey(pixels)))


def is_grey(pixels: Pixels) -> NDArray[np.bool_]:
    sample = pixels[:, ::4, ::4]
    return (sample == sample[..., :1]).all(axis=(1, 2, 3))


def _look(pixels: Pixels) -> tuple[Levels, Levels, Levels]:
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
