"""Marking one image file."""

from dataclasses import dataclass
from pathlib import Path

from plainsight.arrays import Levels
from plainsight.errors import PlainsightError
from plainsight.files import write_bytes
from plainsight.photos.canvas import Canvas
from plainsight.photos.copies import find_marks
from plainsight.photos.eligibility import require_markable
from plainsight.photos.encoding import encoder_for
from plainsight.photos.fitting import Encoded, fit, size_limit
from plainsight.photos.opening import Refusal, opened, orientation, squashed, upright
from plainsight.photos.visibility import visibility_mask


@dataclass(frozen=True)
class Marked:
    """A marked file. One that was `kept` from an earlier run is not measured again."""

    source: Path
    destination: Path
    psnr: float | None = None
    strength: float | None = None
    """In 8-bit levels, where the mark is strongest."""
    survival: float | None = None
    """The share of the mark's amplitude that encoding left in the file."""

    @property
    def kept(self) -> bool:
        return self.psnr is None


def mark_file(
    source: Path, destination: Path, pattern: Levels, strength: float | None = None
) -> Marked:
    """Write `source` to `destination` with `pattern`, (G, G, 3) in [-1, 1], stretched over it.

    With no `strength`, the mark is shaped to hide in texture, and is as strong as 36 dB allows.
    A `destination` that exists is never overwritten: it is kept if it carries this mark.
    """
    require_strength(strength)
    if not destination.exists():
        encoded = encode_marked(source, pattern, strength)
        write_bytes(destination, encoded.data)
        survival = min(max(encoded.change.survival, 0.0), 1.0)
        return Marked(source, destination, encoded.psnr, encoded.strength, survival)
    if destination.samefile(source):
        raise Refusal(source, "would be overwritten by its marked copy; choose another folder")
    # Where little of the mark survived encoding, only marking again can tell.
    if _carries(destination, source, pattern, strength) or (
        destination.read_bytes() == encode_marked(source, pattern, strength).data
    ):
        return Marked(source, destination)
    raise Refusal(source, f"{destination} already exists, without this mark; move it away")


def require_strength(strength: float | None) -> None:
    if strength is not None and not 1 <= strength <= 255:
        raise PlainsightError(f"the strength is in 8-bit levels, from 1 to 255, not {strength}")


def encode_marked(source: Path, pattern: Levels, strength: float | None) -> Encoded:
    with opened(source) as image:
        require_markable(image, source)
        encoder = encoder_for(image, source)
        photo = upright(image, orientation(image))
        if photo is not image:
            image.close()
        if strength is None:
            pattern = pattern * visibility_mask(photo, len(pattern))[..., None]
        limit = size_limit(encoder, source.stat().st_size)
        return fit(Canvas.over(photo, pattern), encoder, limit, strength)


def _carries(copy: Path, source: Path, pattern: Levels, strength: float | None) -> bool:
    with opened(copy) as marked, opened(source) as original:
        after, before = squashed(marked, 64)[None], squashed(original, 64)[None]
    [finding] = find_marks(after, before, [pattern], strength)
    return finding.share > 0.7
