"""What cannot be marked without harming the photo, as its header shows."""

from pathlib import Path

from PIL import ExifTags, Image, ImageSequence

from plainsight.errors import PlainsightError
from plainsight.photos.containers import avif_header, png_chunks

FORMATS = {"JPEG", "MPO", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"}
MIN_SIDE = 8


def require_markable(image: Image.Image, path: Path) -> None:
    if image.format not in FORMATS:
        raise PlainsightError(f"{image.format} files are not marked; save it as an RGB PNG")
    if _has_several_pictures(image):
        raise PlainsightError("is an animation or has several pages; save one picture a file")
    if min(image.size) < MIN_SIDE:
        raise PlainsightError(f"is too small: a side is under {MIN_SIDE} pixels")
    if _is_deep(image, path):
        raise PlainsightError("has more than 8 bits a channel, which would be lost; export 8 bits")
    if image.mode in ("P", "PA", "1"):
        raise PlainsightError("has a palette, too few colours for a faint mark; save it as RGB")
    if image.mode not in ("L", "LA", "RGB", "RGBA"):
        raise PlainsightError(f"is {image.mode}, which each viewer shows its own way; export RGB")
    if "transparency" in image.info:
        raise PlainsightError("has a transparent colour, which a mark would move; save it as RGBA")
    if image.format == "AVIF" and not (
        image.info.get("icc_profile") or avif_header(path).standard_colour
    ):
        raise PlainsightError("has wide or HDR colour and no ICC profile; export it with one")


def _has_several_pictures(image: Image.Image) -> bool:
    # A camera's further frames are previews, depth maps or a second view, and are left out.
    if image.format in ("MPO", "HEIF") or not getattr(image, "is_animated", False):
        return False
    if image.format != "TIFF":
        return True
    pages = sum(
        not frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1  # Set on a reduced copy.
        for frame in ImageSequence.Iterator(image)
    )
    image.seek(0)
    return pages > 1


def _is_deep(image: Image.Image, path: Path) -> bool:
    """Pillow opens deep colour as plain RGB, so the mode does not tell."""
    match image.format:
        case "PNG":
            return dict(png_chunks(path, {b"IHDR"}))[b"IHDR"][8] > 8
        case "TIFF":
            bits = image.getexif().get(ExifTags.Base.BitsPerSample, 1)
            return (max(bits) if isinstance(bits, tuple) else bits) > 8
        case "AVIF":
            return avif_header(path).deep
        case _:
            return image.info.get("bit_depth", 8) > 8
