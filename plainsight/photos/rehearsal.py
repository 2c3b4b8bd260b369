"""Finding out before the draw whether a file leaves room for a mark."""

from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from plainsight.photos.canvas import Canvas
from plainsight.photos.encoding import Encoder, encoder_for
from plainsight.photos.fitting import MAX_ERROR, SMALL_FILE, encode_at, full_strength, size_limit
from plainsight.photos.marking import encode_marked
from plainsight.photos.opening import orientation, upright

_ROWS, _COLUMNS, _CHANNELS = np.mgrid[:64, :64, :3]
STAND_IN = np.sin(2 * np.pi * ((6 * _ROWS + 4 * _COLUMNS) / 64 + _CHANNELS / 4), dtype=np.float32)

# A lossless file with this many bytes a pixel is too rough for a mark to add half as many.
ROUGH_BYTES = 1.5
# The mean step of a JPEG's first table at about quality 83.
COARSE_STEP = 20


def rehearse(image: Image.Image, path: Path, strength: float | None) -> None:
    """Raise what marking would. Only a doubtful file is really marked, with a stand-in pattern."""
    encoder = encoder_for(image, path)
    file_size, pixels = path.stat().st_size, image.width * image.height
    if isinstance(image, JpegImageFile):
        # Turning moves a JPEG off its own grid of blocks, and then coarse tables cost much.
        doubtful = orientation(image) != 1 and fmean(image.quantization[0]) > COARSE_STEP
    elif encoder.lossless:
        doubtful = file_size < ROUGH_BYTES * pixels and 3 * pixels > SMALL_FILE
    else:
        canvas = Canvas.over(upright(image, orientation(image)), STAND_IN)
        doubtful = not _sample_has_room(canvas, encoder, file_size, strength)
    if doubtful:
        encode_marked(path, STAND_IN, strength)


def _sample_has_room(
    canvas: Canvas, encoder: Encoder, file_size: int, strength: float | None
) -> bool:
    """Whether some setting is both small enough and clean enough."""
    sample = canvas.sample()
    limit = size_limit(encoder, file_size) * sample.pixels / canvas.pixels
    level = strength or full_strength(canvas.energy())
    settings = encoder.ladder
    while settings:
        middle = len(settings) // 2
        encoded = encode_at(sample, encoder, settings[middle], level)
        if len(encoded.data) > limit:
            settings = settings[:middle]
        elif strength is None and encoded.change.noise > 0.75 * MAX_ERROR:
            settings = settings[middle + 1 :]
        else:
            return True
    return False
