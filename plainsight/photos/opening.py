"""Opening an image file, turning it upright, and saying why one cannot be used."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from plainsight.arrays import Pixels
from plainsight.errors import PlainsightError

MAX_MEGAPIXELS = 160

# Larger files take turns, so that memory does not grow as cores times the largest photo.
SHARED_MEGAPIXELS = 50
_large_file_turn = threading.RLock()

# Pillow warns from 89 megapixels and refuses from 179. Our own limit lies between.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

# Named, so that no file can reach a plugin that starts another program, as EPS does.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "PPM"]

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Refusal(PlainsightError):
    """One file that cannot be used, and why."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Yield the file with only its header read. Faults in the block become a `Refusal`."""
    too_large = f"is past the limit of {MAX_MEGAPIXELS} megapixels"
    try:
        with _open(path) as image:
            megapixels = image.width * image.height / 1e6
            if megapixels > MAX_MEGAPIXELS:
                raise PlainsightError(too_large)
            with _large_file_turn if megapixels > SHARED_MEGAPIXELS else nullcontext():
                yield image
    except Refusal:
        raise
    except PlainsightError as error:
        raise Refusal(path, str(error)) from None
    except Image.DecompressionBombError:
        raise Refusal(path, too_large) from None
    except UnidentifiedImageError:
        reason = "is not an image, or is damaged"
        if path.suffix.lower() in (".heic", ".heif", ".hif") and not find_spec("pillow_heif"):
            reason = "HEIC needs `pip install pillow-heif`"
        raise Refusal(path, reason) from None
    except Exception as error:  # Decoders raise errors of every type on damaged files.
        cause = getattr(error, "strerror", None) or f"is damaged ({str(error).strip()})"
        raise Refusal(path, cause) from error


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        if not find_spec("pillow_heif"):
            raise
    # Whatever the suffix: a phone's HEIC files are often named .jpg.
    import_module("pillow_heif").register_heif_opener()
    return Image.open(path, formats=["HEIF"])


def orientation(image: Image.Image) -> int:
    """The EXIF orientation still to be applied. It loads `image`: TIFFs turn as they load."""
    image.load()
    value = image.getexif().get(ExifTags.Base.Orientation)
    return int(value) if value in _TURNS else 1


def is_sideways(turn: int) -> bool:
    return turn >= 5


def upright(image: Image.Image, turn: int) -> Image.Image:
    return image.transpose(_TURNS[turn]) if turn in _TURNS else image


def squashed(image: Image.Image, side: int) -> Pixels:
    """Upright, RGB and square. A JPEG that is not loaded yet decodes at up to an eighth."""
    draft = image.draft(None, (2 * side, 2 * side)) if image.format in ("JPEG", "MPO") else None
    turn = orientation(image)
    box = draft[1] if draft else None
    small = as_rgb(image).resize((side, side), Image.Resampling.BICUBIC, box, reducing_gap=3)
    return np.array(upright(small, turn))


def as_rgb(image: Image.Image) -> Image.Image:
    """As trainers see it, with alpha dropped; but 16-bit grey keeps its tones."""
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "P":
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")
