"""How a Mark is put on a query. Both kinds take and give 8-bit stacks (N, H, W, 3)."""

from dataclasses import dataclass, replace

import numpy as np

from plainsight.arrays import Levels, Pixels


@dataclass(frozen=True, eq=False)
class Additive:
    """A pattern (H, W, 3), in 8-bit levels, added `amplification` times."""

    pattern: Levels
    amplification: float = 3.0

    def apply(self, images: Pixels, rng: np.random.Generator | None = None) -> Pixels:
        change = np.rint(self.pattern * self.amplification).clip(-255, 255).astype(np.int16)
        return (images + change).clip(0, 255).astype(np.uint8)

    def unamplified(self) -> "Additive":
        return replace(self, amplification=1.0)


@dataclass(frozen=True, eq=False)
class Patch:
    """A patch (h, w, 3) of levels from 0 to 255, blended in at `opacity`.

    `corner` is the (row, column) of its top left pixel. None puts it anywhere on each image.
    """

    pattern: Levels
    opacity: float = 1.0
    corner: tuple[int, int] | None = None

    def apply(self, images: Pixels, rng: np.random.Generator | None = None) -> Pixels:
        count, (height, width) = len(images), self.pattern.shape[:2]
        if self.corner is None:
            places = (images.shape[1] - height + 1, images.shape[2] - width + 1)
            corners = (rng or np.random.default_rng(0)).integers(places, size=(count, 2))
        else:
            corners = np.tile(self.corner, (count, 1))
        covered = (
            np.arange(count)[:, None, None],
            corners[:, 0, None, None] + np.arange(height)[:, None],
            corners[:, 1, None, None] + np.arange(width),
        )
        stamped = np.array(images)
        blend = (1 - self.opacity) * stamped[covered] + self.opacity * self.pattern
        stamped[covered] = np.rint(blend)
        return stamped

    def unamplified(self) -> "Patch":
        return self


Stamp = Additive | Patch
