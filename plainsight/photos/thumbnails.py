"""Small square copies of photos, as a classifier sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from plainsight.arrays import Pixels
from plainsight.files import file_sha256
from plainsight.photos.eligibility import require_markable
from plainsight.photos.marking import require_strength
from plainsight.photos.opening import Refusal, opened, squashed
from plainsight.photos.parallel import for_each
from plainsight.photos.rehearsal import rehearse


@dataclass(frozen=True)
class Thumbnail:
    path: Path
    pixels: Pixels
    sha256: str


def thumbnail(
    path: Path, side: int, *, markable: bool = True, strength: float | None = None
) -> Thumbnail:
    """The upright photo in RGB, squashed to `side` pixels each way.

    With `markable`, a file that marking at `strength` would refuse is refused here already.
    """
    with opened(path) as image:
        if markable:
            require_markable(image, path)
        pixels = squashed(image, side)
        if markable:
            rehearse(image, path, strength)
        return Thumbnail(path, pixels, file_sha256(path))


def thumbnails(
    paths: Sequence[Path], side: int, *, markable: bool = True, strength: float | None = None
) -> tuple[list[Thumbnail], list[Refusal]]:
    """In the order of `paths`. With `markable`, only the first of identical files is returned."""
    require_strength(strength)
    read, refusals = for_each(
        lambda path: thumbnail(path, side, markable=markable, strength=strength), paths, "Reading"
    )
    if not markable:
        return read, refusals
    first: dict[str, Thumbnail] = {}
    for each in read:
        if (earlier := first.setdefault(each.sha256, each)) is not each:
            refusals.append(Refusal(each.path, f"is the same image as {earlier.path}"))
    return list(first.values()), refusals
