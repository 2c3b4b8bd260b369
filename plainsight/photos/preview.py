"""The page on which an owner sees what marking did, before publishing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from PIL import Image

from plainsight.files import write_text
from plainsight.photos.marking import Marked
from plainsight.photos.opening import Refusal, opened, orientation, upright
from plainsight.photos.parallel import for_each
from plainsight.photos.visibility import visibility_mask
from plainsight.report.pages import render

SHOWN = 2
LISTED = 200
VIEW_SIDE = 640
CROP_SIDE = 400
WEAK_SURVIVAL = 0.5


@dataclass(frozen=True)
class _View:
    whole: bytes
    crop: bytes | None


def write_preview(path: Path, marked: Sequence[Marked], refused: Sequence[Refusal] = ()) -> None:
    """Write a private page: it holds unmarked pictures, and names the marked files."""
    shown = sorted(marked, key=lambda each: each.psnr or math.inf)[:SHOWN]
    pairs, unreadable = for_each(_pair, shown, "Previewing")
    page = render(
        "preview.html",
        pairs=pairs,
        marked=sorted(marked, key=lambda each: 1 if each.survival is None else each.survival),
        weak=sum(each.survival is not None and each.survival < WEAK_SURVIVAL for each in marked),
        refused=[*unreadable, *refused],
        listed=LISTED,
    )
    write_text(path, page, private=True)


def _pair(marked: Marked) -> tuple[Marked, _View, _View]:
    before, corner = _view(marked.source, None)
    after, _ = _view(marked.destination, corner)
    return marked, before, after


def _view(path: Path, corner: tuple[int, int] | None) -> tuple[_View, tuple[int, int]]:
    with opened(path) as image:
        profile = image.info.get("icc_profile")
        photo = upright(image, orientation(image))
        if max(photo.size) <= VIEW_SIDE:
            return _View(_png(photo, profile), None), (0, 0)
        left, top = corner or _smoothest_corner(photo)
        right, bottom = min(left + CROP_SIDE, photo.width), min(top + CROP_SIDE, photo.height)
        crop = photo.crop((left, top, right, bottom))
        whole = photo.reduce(-(-max(photo.size) // VIEW_SIDE))
        return _View(_png(whole, profile), _png(crop, profile)), (left, top)


def _smoothest_corner(photo: Image.Image, grid: int = 8) -> tuple[int, int]:
    """Where to crop: a mark shows first on a smooth area."""
    row, column = divmod(int(visibility_mask(photo, grid).argmin()), grid)
    spare_width, spare_height = (max(side - CROP_SIDE, 0) for side in photo.size)
    return spare_width * column // (grid - 1), spare_height * row // (grid - 1)


def _png(image: Image.Image, profile: bytes | None) -> bytes:
    """Lossless, so that the page adds no flaws of its own and hides none."""
    buffer = BytesIO()
    image.save(buffer, "PNG", compress_level=1, icc_profile=profile)
    return buffer.getvalue()
