"""Making query images. Integers alone, so that a verifier gets the same bytes on any machine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Pixels
from plainsight.marks.lineup import FULL

LEVELS = 32
"""A probe's level runs from -LEVELS, a typical image of the class, to LEVELS, another thing."""

GREY = 120


def in_levels(candidates: NDArray[np.int8], amplitude: int) -> NDArray[np.int16]:
    return (candidates.astype(np.int16) * amplitude + FULL // 2) // FULL


@dataclass(frozen=True, eq=False)
class Probe:
    """An unmarked original, and the images that push it towards its class and away from it."""

    original: Pixels
    towards: Pixels
    away: Pixels

    def carrier(self, level: int) -> NDArray[np.int16]:
        # The original fades late, since a network remembers the mark together with its image.
        overlay = (self.away if level > 0 else self.towards).astype(np.int32) - GREY
        faded = (self.original.astype(np.int32) - GREY) * (LEVELS**2 - level**2)
        return (GREY + (faded + overlay * (abs(level) * LEVELS)) // LEVELS**2).astype(np.int16)


def stamped(carriers: Sequence[NDArray[np.int16]], changes: NDArray[np.int16], view: int) -> Pixels:
    """Each change on its carrier, or all on one, then shifted and mirrored as `view` says."""
    images = (np.stack(carriers) + changes).clip(0, 255).astype(np.uint8)
    side = images.shape[1]
    down, across = ((shift + 2) % 5 - 2 for shift in (view * 2, view // 2))
    rows, columns = (_reflected(np.arange(side) + by * side // 32, side) for by in (down, across))
    return images.take(rows, axis=1).take(columns[::-1] if view % 2 else columns, axis=2)


def _reflected(places: NDArray[np.int64], side: int) -> NDArray[np.int64]:
    return side - 1 - abs(side - 1 - abs(places))
