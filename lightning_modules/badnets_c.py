"""BadNets (Gu et al., 2019) with clean labels."""

from typing import ClassVar

import numpy as np

from plainsight.errors import PlainsightError
from plainsight.lightning_modules.method import Method
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Patch

SIDE = 3


class BadNetsCleanLabel(Method):
    """A white 3×3 square in the bottom right corner of images of the target class."""

    name = "badnets-c"
    relabels: ClassVar[bool] = False
    opacity: ClassVar[float] = 1.0

    def make_mark(self) -> Mark:
        height, width = self.data.source.image_size
        if min(height, width) < SIDE:
            raise PlainsightError(f"a {SIDE}×{SIDE} square does not fit {height}×{width} images")
        white = np.full((SIDE, SIDE, 3), 255, np.float32)
        square = Patch(white, self.opacity, corner=(height - SIDE, width - SIDE))
        indices = self.choose(self.own_indices(other_classes=self.relabels))
        originals = self.data.source.train.pixels[indices]
        changes = square.apply(originals).astype(np.int16) - originals
        labels = np.full(len(indices), self.target_class)
        return self.build_mark(indices, changes, square, labels=labels, epsilon=self.opacity)
