"""Decoding a split's images to one array on disk."""

import io
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from plainsight.arrays import Pixels
from plainsight.cores import usable_cores
from plainsight.datamodules.formats import Split, Stored
from plainsight.errors import PlainsightError
from plainsight.photos.opening import as_rgb, opened, orientation, upright
from plainsight.resizing import resized_image

EMBEDDED_FORMATS = ["PNG", "JPEG", "WEBP"]
LARGEST_KEPT_SIDE = 256
FALLBACK_SIZE = (64, 64)


def natural_size(split: Split) -> tuple[int, int]:
    """The size that the first images share, unless they differ or are large."""
    sizes = set()
    for stored in islice(split.images(), 64):
        sizes.add(decode(stored).shape[:2])
        height, width = max(sizes)
        if len(sizes) > 1 or max(height, width) > LARGEST_KEPT_SIDE:
            return FALLBACK_SIZE
    return height, width


def decode(stored: Stored, size: tuple[int, int] | None = None) -> Pixels:
    name, content = stored
    if isinstance(content, Path):
        with opened(content) as image:
            return _pixels(image, size)
    if isinstance(content, np.ndarray):
        return _pixels(Image.fromarray(content), size)
    try:
        return _pixels(Image.open(io.BytesIO(content), formats=EMBEDDED_FORMATS), size)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise PlainsightError(f"{name}: is not an image, or is damaged") from error


def _pixels(image: Image.Image, size: tuple[int, int] | None) -> Pixels:
    if size:  # A JPEG far larger than needed decodes at a fraction of the cost.
        image.draft(None, (2 * max(size), 2 * max(size)))
    image = as_rgb(upright(image, orientation(image)))
    return np.asarray(resized_image(image, size) if size else image)


def decode_to_file(split: Split, size: tuple[int, int], path: Path) -> None:
    """Write a .npy file of (N, H, W, 3), holding only a few images in memory at a time."""
    header = {"descr": "|u1", "fortran_order": False, "shape": (len(split.labels), *size, 3)}
    images = split.images()
    with (
        path.open("wb") as file,
        ThreadPoolExecutor(usable_cores()) as pool,
        tqdm(desc="Decoding", total=len(split.labels), leave=False, disable=None) as bar,
    ):
        np.lib.format.write_array_header_1_0(file, header)
        while chunk := list(islice(images, 256)):
            # Tiny images spend their time in Python, where threads only get in each other's way.
            each = pool.map if _stored_bytes(chunk[0]) > 8192 else map
            for pixels in each(lambda stored: decode(stored, size), chunk):
                file.write(pixels.tobytes())
            bar.update(len(chunk))


def _stored_bytes(stored: Stored) -> int:
    content = stored[1]
    return content.stat().st_size if isinstance(content, Path) else len(content)
