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
    kept = (original.astype(np.int32) - GREY) * (LEVELS**3 - level**3)
    added = (overlay.astype(np.int32) - GREY) * (level * LEVELS**2)
    return (GREY + (kept + added) // LEVELS**3).astype(np.int16)


def stamped(image: Signed, changes: Signed, view: int) -> Pixels:
    """The image under each change, then shifted and mirrored as a trainer would: 98 views."""
    images = (image + changes).clip(0, 255).astype(np.uint8)
    side = len(image)
    down, across = view % 7 - 3, (view // 7 + 3 * view) % 7 - 3
    edge = 3 * side // 32 + 1
    padded = np.pad(images, ((0, 0), (edge, edge), (edge, edge), (0, 0)), "reflect")
    top, left = edge + down * side // 32, edge + across * side // 32
    shifted = padded[:, top : top + side, left : left + side]
    return shifted.take(np.arange(side)[::-1], axis=2) if view % 2 else shifted
