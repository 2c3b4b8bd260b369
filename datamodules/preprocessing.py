"""What a trainer does to collected images before storing them, and so after any Mark."""

import io
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from plainsight.arrays import Pixels
from plainsight.errors import PlainsightError
from plainsight.resizing import resized_image


def _encoded(image: Image.Image, codec: str, quality: float) -> Image.Image:
    file = io.BytesIO()
    image.save(file, codec, quality=int(quality))
    return Image.open(file)


def _img2dataset(image: Image.Image, side: float) -> Image.Image:
    """Its defaults: the longer side to 256, a white border to make a square, JPEG 95."""
    method = Image.Resampling.BOX if max(image.size) > side else Image.Resampling.LANCZOS
    return _encoded(ImageOps.pad(image, (int(side), int(side)), method, "white"), "JPEG", 95)


# Each step with its default amount, and the least and the most that it takes.
STEPS: dict[str, tuple[Callable[[Image.Image, float], Image.Image], float, float, float]] = {
    "jpeg": (lambda image, quality: _encoded(image, "JPEG", quality), 75, 1, 100),
    "webp": (lambda image, quality: _encoded(image, "WEBP", quality), 80, 1, 100),
    "resize": (lambda image, side: resized_image(image, (int(side), int(side))), 64, 8, 1024),
    "img2dataset": (_img2dataset, 256, 8, 1024),
    "blur": (lambda image, sigma: image.filter(ImageFilter.GaussianBlur(sigma)), 1, 0, 32),
    "median": (lambda image, side: image.filter(ImageFilter.MedianFilter(int(side) | 1)), 3, 3, 15),
    "greyscale": (lambda image, _: image.convert("L").convert("RGB"), 1, 1, 1),
}


class Preprocessing:
    """Steps in order, each NAME or NAME:AMOUNT, such as ["resize:24", "jpeg:75"]."""

    def __init__(self, steps: Sequence[str] = ()) -> None:
        self.steps = [_parse(step) for step in steps]

    def __call__(self, pixels: Pixels) -> Pixels:
        return np.stack([self._apply(image) for image in pixels]) if self.steps else pixels

    def size_after(self, size: tuple[int, int]) -> tuple[int, int]:
        height, width, _ = self._apply(np.zeros((*size, 3), np.uint8)).shape
        return height, width

    def _apply(self, pixels: Pixels) -> Pixels:
        image = Image.fromarray(pixels)
        for name, amount in self.steps:
            image = STEPS[name][0](image, amount)
        return np.asarray(image)


def _parse(step: str) -> tuple[str, float]:
    name, _, text = (part.strip() for part in step.lower().partition(":"))
    if name not in STEPS:
        raise PlainsightError(f"unknown preprocessing {step!r}: choose from {', '.join(STEPS)}")
    _, default, least, most = STEPS[name]
    if text and not (text.replace(".", "", 1).isdecimal() and least <= float(text) <= most):
        raise PlainsightError(f"preprocessing {step!r} takes a number from {least} to {most}")
    return name, float(text or default)
