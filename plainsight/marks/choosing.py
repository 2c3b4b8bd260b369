"""Which images to mark: those that a network can best learn through the mark."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Floats, Integers, Pixels

SMOOTHNESS = 3.0
"""The loss that an image is worth for being e times smoother, which lets the mark stand out."""

LEAST_CHANCE = 1e-6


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


def best_first(pixels: Pixels, losses: Floats | None, rng: np.random.Generator) -> Integers:
    """Hard and smooth images first, and grey ones, which take no colour, last."""
    roughness = np.array([_roughness(image) for image in pixels])
    merit = rng.random(len(pixels)) if losses is None else losses - SMOOTHNESS * np.log(roughness)
    return np.lexsort((-merit, is_grey(pixels)))


def is_grey(pixels: Pixels) -> NDArray[np.bool_]:
    sample = pixels[:, ::4, ::4]
    return (sample == sample[..., :1]).all(axis=(1, 2, 3))


def _roughness(image: Pixels) -> float:
    step = max(1, len(image) // 32)
    coarse = image[::step, ::step].astype(np.float32)
    energy = np.square(coarse[1:] - coarse[:-1]).mean() + np.square(np.diff(coarse, axis=1)).mean()
    return 10 + float(np.sqrt(energy))
