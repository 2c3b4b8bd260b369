"""Small square copies of photos, as a classifier sees them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from plainsight.arrays import Pixels
from plainsight.photos.eligibility import require_markable
from plainsight.photos.encoding import encoder_for
from plainsight.photos.opening import Refusal, as_rgb, is_sideways, opened, orientation, upright
from plainsight.photos.parallel import for_each


@dataclass(frozen=True)
class Thumbnail:
    path: Path
    pixels: Pixels
    sha256: str
    size: tuple[int, int]
    """The upright photo's width and height."""


def thumbnail(path: Path, side: int, *, markable: bool = True) -> Thumbnail:
    """The upright photo in RGB, squashed to `side` pixels each way.

    With `markable`, a file that marking would refuse is refused here, before anything is drawn.
    """
    with opened(path) as image:
        if markable:
            require_markable(image, path)
        width, height = image.size
        small = shrunk(image, (side, side))
        if markable:
            encoder_for(image, path)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        turn = orientation(image)
        size = (height, width) if is_sideways(turn) else (width, height)
        return Thumbnail(path, np.array(upright(small, turn)), digest, size)


def thumbnails(
    paths: Sequence[Path], side: int, *, markable: bool = True
) -> tuple[list[Thumbnail], list[Refusal]]:
    """In the order of `paths`. With `markable`, only the first of identical files is returned."""
    read, refusals = for_each(
        lambda path: thumbnail(path, side, markable=markable), paths, "Reading"
    )
    if not markable:
        return read, refusals
    first: dict[str, Thumbnail] = {}
    for each in read:
        if (earlier := first.setdefault(each.sha256, each)) is not each:
            refusals.append(Refusal(each.path, f"is the same image as {earlier.path}"))
    return list(first.values()), refusals


def shrunk(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """In RGB and not yet turned. A JPEG that is not loaded yet decodes at up to an eighth."""
    draft = None
    if image.format in ("JPEG", "MPO"):
        draft = image.draft(None, (2 * size[0], 2 * size[1]))
    box = draft[1] if draft else None
    return as_rgb(image).resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
