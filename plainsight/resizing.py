"""The one way that images are resized, so that training and every suspect see the same pixels."""

import numpy as np
from PIL import Image

from plainsight.arrays import Pixels

Size = tuple[int, int]
"""Height and width."""


def resized_image(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size[::-1], Image.Resampling.BICUBIC)


def resized(images: Pixels, size: Size | None) -> Pixels:
    """A stack of whole images at `size`."""
    if size is None or images.shape[1:3] == size:
        return images
    stack = [resized_image(Image.fromarray(image), size) for image in images]
    return np.array(stack, np.uint8).reshape(-1, *size, 3)
