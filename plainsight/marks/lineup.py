"""The lineup: everything that is fixed before the draw, and all that the planner may see."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Integers, Levels, Pixels

FULL = 127
"""A candidate's value where it is at full strength."""

MIN_SIDE, MAX_SIDE = 16, 128
MAX_GROUPS, MAX_CANDIDATES = 32, 256
EXAMPLES = 64
"""The most images of one kind that an audit uses."""

Candidates = NDArray[np.int8]
"""(K, side, side, 3), from -FULL to FULL."""


def query_side(image_side: int) -> int:
    """Queries are as large as the owner's images, within bounds."""
    return min(max(image_side, MIN_SIDE), MAX_SIDE)


@dataclass(frozen=True, eq=False, repr=False)
class Group:
    """Some images of one class, and the candidates of which one is drawn for them."""

    label: str
    candidates: Candidates
    originals: Pixels
    """Some of the images to be marked, unmarked, the most promising first."""
    liking: Integers
    """How much a shadow model likes each candidate on these images; zeros without a shadow."""

    def pattern(self, candidate: int) -> Levels:
        return self.candidates[candidate].astype(np.float32) / FULL


@dataclass(frozen=True, eq=False, repr=False)
class Examples:
    """Unmarked images on either side of a class's edge."""

    typical: Pixels
    carriers: Pixels
    """Images of other things."""


@dataclass(frozen=True, eq=False, repr=False)
class Lineup:
    groups: tuple[Group, ...]
    examples: Mapping[str, Examples]
    """For each of the groups' labels."""
    amplitude: int
    """How strongly a candidate goes on a query, in 8-bit levels."""

    def __post_init__(self) -> None:
        # Lineups are also read from other people's evidence.
        if not (0 < len(self.groups) <= MAX_GROUPS and MIN_SIDE <= self.side <= MAX_SIDE):
            raise ValueError("too many groups or none, or images of an unusable size")
        if type(self.amplitude) is not int or not 0 < self.amplitude <= 255:
            raise ValueError("the amplitude is from 1 to 255")
        for group in self.groups:
            if not 2 <= len(group.candidates) == self.choices <= MAX_CANDIDATES:
                raise ValueError("all groups need the same number of candidates, two or more")
            if group.liking.shape != (self.choices,) or group.liking.dtype != np.int64:
                raise ValueError("each candidate needs a whole number as its liking")
            examples = self.examples[group.label]
            self._require(group.candidates, np.int8)
            for images in (group.originals, examples.typical, examples.carriers):
                self._require(images, np.uint8)

    def _require(self, stack: np.ndarray, kind: type) -> None:
        if stack.dtype != kind or stack.shape[1:] != (self.side, self.side, 3) or not len(stack):
            raise ValueError("a stack of images is empty, or unlike the others")

    @property
    def side(self) -> int:
        return self.groups[0].candidates.shape[1]

    @property
    def choices(self) -> int:
        """K: how many candidates each group has."""
        return len(self.groups[0].candidates)

    def with_carriers(self, carriers: Pixels | None) -> "Lineup":
        if carriers is None:
            return self
        examples = {name: replace(own, carriers=carriers) for name, own in self.examples.items()}
        return replace(self, examples=examples)
