"""Making query images. Integers alone, so that a verifier gets the same bytes on any machine."""

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Pixels
from plainsight.marks.lineup import FULL, Candidates

LEVELS = 32
GREY = 120

Signed = NDArray[np.int16]


def in_levels(candidates: Candidates, amplitude: int) -> Signed:
    return (candidates.astype(np.int16) * amplitude + FULL // 2) // FULL


def carrier(original: Pixels, overlay: Pixels, level: int) -> Signed:
    """From the original alone at level 0, to the overlay alone at LEVELS.

    The original fades late, since a network remembers the mark together with its image.
    """
    if not level:
        return original.astype(np.int16)
    kept, added = 64 - 64 * level**3 // LEVELS**3, 64 * level // LEVELS  # In 64ths.
    mixed = (original - np.int16(GREY)) * kept + (overlay - np.int16(GREY)) * added
    return (mixed >> 6) + GREY


def stamped(image: Signed, changes: Signed) -> Pixels:
    total = changes + image
    return total.clip(np.int16(0), np.int16(255), out=total).astype(np.uint8)


class Views:
    """A stack of images, shifted and mirrored as a trainer would, in 98 ways."""

    def __init__(self, stack: np.ndarray) -> None:
        self._side = stack.shape[1]
        self._edge = edge = 3 * self._side // 32 + 1
        framed = np.pad(stack, [(0, 0), (edge, edge), (edge, edge), (0, 0)], "reflect")
        self._frames = (framed, framed.take(np.arange(framed.shape[2])[::-1], axis=2))

    def __getitem__(self, view: int) -> np.ndarray:
        shifts = (view % 7 - 3, (view // 7 + 3 * view) % 7 - 3)
        top, left = (self._edge + shift * self._side // 32 for shift in shifts)
        return self._frames[view % 2][:, top : top + self._side, left : left + self._side]
