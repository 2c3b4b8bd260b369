"""Fitting query images to what a model takes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plainsight.arrays import Pixels
from plainsight.audit.suspects.options import LARGEST_SIZE, Layout, Scaling, SuspectOptions
from plainsight.errors import PlainsightError
from plainsight.resizing import Size, resized

MEAN_AND_DEVIATION: dict[Scaling, tuple[Sequence[float], Sequence[float]]] = {
    "unit": ([0.0], [1.0]),
    "imagenet": ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "signed": ([0.5], [0.5]),
    "byte": ([0.0], [1 / 255]),
}
PIXEL_TYPES = ("uint8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64")
LARGEST_FIXED_BATCH = 4096


def square(side: int | None) -> Size | None:
    return (side, side) if side else None


def png(image: Pixels, size: Size | None = None) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(resized(image[None], size)[0]).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def images_per_batch(size: Size, pixels: int, most: int) -> int:
    return max(1, min(most, pixels // (size[0] * size[1])))


@dataclass(frozen=True)
class TensorInput:
    """A model's input, as an ONNX file or a server declares it."""

    dtype: str
    layout: Layout
    channels: int
    size: Size | None
    scaling: Scaling
    fixed_batch: int | None
    has_batch_axis: bool

    @classmethod
    def declared(
        cls, shape: Sequence[object], dtype: str, options: SuspectOptions, usual_layout: Layout
    ) -> "TensorInput":
        """Anything in `shape` but a positive number is a free axis. No shape means four of them."""
        axes = [axis if isinstance(axis, int) and axis > 0 else None for axis in shape or [0] * 4]
        refusal = PlainsightError(f"the model's input ({dtype}, shape {list(shape)}) is no image")
        if dtype not in PIXEL_TYPES or len(axes) not in (3, 4):
            raise refusal
        batch, first, middle, last = axes if len(axes) == 4 else [1, *axes]
        layout = options.layout or usual_layout
        if options.layout is None and (first in (1, 3)) != (last in (1, 3)):
            layout = "nchw" if first in (1, 3) else "nhwc"
        channels, height, width = (
            (first, middle, last) if layout == "nchw" else (last, first, middle)
        )
        if channels not in (1, 3, None) or (batch or 1) > LARGEST_FIXED_BATCH:
            raise refusal
        side = height or width
        size = (height or side, width or side) if side else square(options.size)
        if size and max(size) > LARGEST_SIZE:
            raise refusal
        return cls(dtype, layout, channels or 3, size, options.scaling, batch, len(axes) == 4)

    def levels(self) -> NDArray[Any]:
        """(3, 256): the number that the model is given for each channel and 8-bit level."""
        levels = np.tile(np.arange(256), (3, 1))
        if self.dtype.startswith("float"):
            mean, deviation = (np.array(each)[:, None] for each in MEAN_AND_DEVIATION[self.scaling])
            levels = (levels / 255 - mean) / deviation
        return levels.astype(self.dtype)

    def tensor(self, images: Pixels, levels: NDArray[Any]) -> NDArray[Any]:
        """The input for `images`, each level replaced by its entry in `levels`."""
        images = resized(images, self.size)
        if self.channels == 1:
            images = np.array([Image.fromarray(image).convert("L") for image in images])[..., None]
        if self.fixed_batch and len(images) < self.fixed_batch:
            images = np.resize(images, (self.fixed_batch, *images.shape[1:]))
        planes = [levels[channel].take(images[..., channel]) for channel in range(self.channels)]
        tensor = np.stack(planes, axis=1 if self.layout == "nchw" else 3)
        return tensor if self.has_batch_axis else tensor[0]
