"""A photo with a pattern stretched over it: adding the mark, and measuring what is left of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from plainsight.arrays import LUMA, Levels, Pixels

Box = tuple[int, int, int, int]

# On a large photo the pattern is worked out once for each cell of a few pixels. With this many
# cells along the shorter side, neighbours differ by about one level at most.
MIN_CELLS = 360

TILE = 64
SAMPLE_COLUMNS = 8
SAMPLED_FROM = 1_000_000
SEAM = 2
"""Pixels along a sampled tile's edge, which decoders blend with the unrelated tile beside it."""


def stretch(pattern: Levels, size: tuple[int, int]) -> Levels:
    """`pattern` smoothly resized to (width, height); unchanged if it has that size."""
    planes = [
        np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC)).clip(-1, 1)
        for plane in np.moveaxis(pattern.astype(np.float32), -1, 0)
    ]
    return np.stack(planes, axis=-1)


@dataclass(frozen=True)
class Change:
    """Mean products of the change that was meant and the change that the file holds."""

    meant: float
    held: float
    shared: float

    @property
    def survival(self) -> float:
        return self.shared / self.meant if self.meant else 0.0

    @property
    def noise(self) -> float:
        """The part of the squared error that is not the mark."""
        return self.held - self.survival * self.shared


@dataclass(frozen=True)
class Canvas:
    image: Image.Image
    field: Levels
    """The mark at strength 1, for each cell and colour channel."""
    cell: int
    tiled: bool = False

    @classmethod
    def over(cls, image: Image.Image, pattern: Levels) -> Self:
        if image.mode in ("L", "LA"):
            pattern = (pattern @ LUMA)[..., None]
        cell = 2 ** max(0, math.floor(math.log2(min(image.size) / MIN_CELLS)))
        cells = (math.ceil(image.width / cell), math.ceil(image.height / cell))
        return cls(image, stretch(pattern, cells), cell)

    @property
    def pixels(self) -> int:
        return self.image.width * self.image.height

    def energy(self) -> float:
        """The squared error at strength 1, before rounding and clipping."""
        return float(np.vdot(self.field, self.field)) / self.field.size

    def marked(self, strength: float, *, in_place: bool = False) -> Image.Image:
        """A new image with none of the original's metadata; or, to save time, the photo itself."""
        result = self.image if in_place else Image.new(self.image.mode, self.image.size, None)
        mode = "RGBA" if result.mode == "RGB" else result.mode  # Pasted as it is, with no copy.
        for box, _, after in self._strips(strength):
            size = (after.shape[1], after.shape[0])
            result.paste(Image.frombuffer(mode, size, after, "raw", mode, 0, 1), box[:2])
        return result

    def compare(self, decoded: Image.Image, strength: float) -> Change:
        if decoded.mode != self.image.mode:
            decoded = decoded.convert(self.image.mode)
        sums, count = np.zeros(3), 0
        for box, before, after in self._strips(strength):
            meant = self._difference(after, before, box)
            held = self._difference(_pixels(decoded, box), before, box)
            sums += np.vdot(meant, meant), np.vdot(held, held), np.vdot(meant, held)
            count += meant.size // meant.shape[-1] * self.field.shape[-1]
        return Change(*(sums / count).tolist())

    def sample(self) -> "Canvas":
        """Tiles from all over a large photo, on the grid of JPEG's blocks; a small one whole."""
        width, height = self.image.size
        if self.pixels < SAMPLED_FROM or min(width, height) < TILE:
            return self
        count, cells = SAMPLE_COLUMNS**2, TILE // self.cell
        mosaic = Image.new(self.image.mode, (TILE * SAMPLE_COLUMNS,) * 2)
        fields = []
        for index in range(count):
            # A golden-ratio lattice covers the photo evenly and matches no pattern's period.
            column = int(index * 0.6180339887 % 1 * (width // TILE))
            row = int((index + 0.5) / count * (height // TILE))
            tile = self.image.crop(
                (column * TILE, row * TILE, (column + 1) * TILE, (row + 1) * TILE)
            )
            mosaic.paste(tile, (index % SAMPLE_COLUMNS * TILE, index // SAMPLE_COLUMNS * TILE))
            fields.append(self.field[row * cells :, column * cells :][:cells, :cells])
        rows = [np.hstack(fields[i : i + SAMPLE_COLUMNS]) for i in range(0, count, SAMPLE_COLUMNS)]
        return Canvas(mosaic, np.vstack(rows), self.cell, tiled=True)

    def _strips(self, strength: float) -> Iterator[tuple[Box, Pixels, Pixels]]:
        """Each strip's box, pixels and marked pixels. A strip stays in the processor's cache."""
        rows, columns, colours = self.field.shape
        step = TILE // self.cell
        for top in range(0, rows, step):
            field = self.field[top : top + step]
            box = (0, top * self.cell, columns * self.cell, (top + len(field)) * self.cell)
            before = _pixels(self.image, box)
            change = np.zeros((len(field), columns, before.shape[-1]), np.int16)
            change[..., :colours] = np.round(strength * field)
            # Making room first lets the sum stay in 8 bits, where it wraps to the right value.
            lowest, highest, added = (
                self._widened(part)
                for part in (np.maximum(-change, 0), 255 - np.maximum(change, 0), change)
            )
            after = np.maximum(before.reshape(len(field), self.cell, -1), lowest)
            np.minimum(after, highest, out=after)
            after += added
            yield box, before, after.reshape(before.shape)

    def _widened(self, cells: np.ndarray) -> Pixels:
        """One row of pixels for each row of cells."""
        whole = cells.astype(np.uint8).view(f"u{cells.shape[-1]}")
        return whole.repeat(self.cell, axis=1).view(np.uint8).reshape(len(cells), 1, -1)

    def _difference(self, new: Pixels, old: Pixels, box: Box) -> Levels:
        inside = np.s_[: self.image.height - box[1], : self.image.width]
        change = np.subtract(new[inside], old[inside], dtype=np.int16).astype(np.float32)
        change[..., self.field.shape[-1] :] = 0
        if self.tiled:
            change = change.reshape(TILE, -1, TILE, change.shape[-1])[SEAM:-SEAM, :, SEAM:-SEAM]
        return np.ascontiguousarray(change)


def _pixels(image: Image.Image, box: Box) -> Pixels:
    """The pixels in `box`, which may reach past the edge. RGB has a fourth, unused byte."""
    left, top, right, bottom = box
    size = (right - left, bottom - top)
    if image.mode != "RGB":
        return np.asarray(image.crop(box)).reshape(size[1], size[0], -1)
    # Pasting into a view of the array copies once, where `crop` and `asarray` copy three times.
    pixels = np.empty((size[1], size[0], 4), np.uint8)
    image.load()
    view = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1)
    view.im.paste(image.im, (-left, -top, image.width - left, image.height - top))
    return pixels
