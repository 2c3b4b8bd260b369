"""JPEG settings that stay as close to the original's as the mark allows."""

import math
import struct
from typing import Any

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from plainsight.arrays import Integers
from plainsight.photos.metadata import Metadata

FULL_COLOUR, HALF_WIDTH_COLOUR = 0, 1
MAX_CYCLES = 12
"""Across an image: more than the finest pattern has, since masking spreads it."""


def jpeg_ladder(image: JpegImageFile, sideways: bool, file_size: int) -> list[dict[str, Any]]:
    """The original's own settings, then ever finer ones.

    With its own tables a JPEG is encoded again almost without loss, but coarse tables round a
    faint mark away. So the steps of the few frequencies that the mark occupies are split first.
    """
    tables = np.array([image.quantization[layer[3]] for layer in image.layer]).reshape(-1, 8, 8)
    if sideways:
        tables = tables.transpose(0, 2, 1)
    if len(tables) == 3 and np.array_equal(tables[1], tables[2]):
        tables = tables[:2]
    subsampling = max(get_sampling(image), FULL_COLOUR)
    if sideways and subsampling == HALF_WIDTH_COLOUR:
        subsampling = FULL_COLOUR  # Turned, it would be half height, which Pillow cannot write.

    # A colour block spans 16 pixels, and its nth coefficient holds n / 2 cycles.
    reach = 1 + math.ceil(2 * MAX_CYCLES * 16 / min(image.size))
    steps = [(_split(tables, reach, limit), subsampling) for limit in (255, 16, 8, 4)]
    halved = _split((tables + 1) // 2, reach, 4)
    steps += [(halved, subsampling), (halved, FULL_COLOUR)]

    # Fitted Huffman tables triple the time, so they are kept for where they save much. Pillow's
    # buffer for them, and for progressive files, is too small for the least compressed.
    pixels = image.width * image.height
    shared = {
        "optimize": file_size < (pixels if pixels < 1e6 else pixels / 12),
        "progressive": file_size < pixels and "progressive" in image.info,
    }
    ladder: list[dict[str, Any]] = []
    for split, colour in steps:
        setting = {"qtables": split.reshape(-1, 64).tolist(), "subsampling": colour, **shared}
        if setting not in ladder:
            ladder.append(setting)
    return ladder


def jpeg_extras(image: JpegImageFile, metadata: Metadata) -> dict[str, Any]:
    extras: dict[str, Any] = {
        key: image.info[key] for key in ("comment", "dpi") if key in image.info
    }
    if metadata.photoshop:
        block = b"Photoshop 3.0\0" + metadata.photoshop
        extras["extra"] = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
    return extras


def _split(tables: Integers, reach: int, limit: int) -> Integers:
    """Divide the lowest frequencies' steps into equal parts of at most `limit`."""
    tables = tables.clip(1, 255)
    low = tables[:, :reach, :reach]
    low[:] = np.round(low / np.ceil(low / limit))
    return tables
