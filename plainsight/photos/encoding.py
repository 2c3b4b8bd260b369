"""Writing new pixels in an original's format, with its metadata."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from PIL import Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile, PngInfo
from PIL.TiffImagePlugin import TiffImageFile

from plainsight.photos.containers import avif_header, png_chunks, webp_is_lossless
from plainsight.photos.jpeg import jpeg_extras, jpeg_ladder
from plainsight.photos.metadata import (
    Metadata,
    exif_block,
    iptc_block,
    read_metadata,
    require_no_preview,
    without_pictures,
)
from plainsight.photos.opening import is_sideways, orientation

Setting = dict[str, Any]

QUALITIES = (20, 35, 45, 55, 65, 72, 78, 83, 87, 90, 93, 96, 100)
PNG_COLOUR_CHUNKS = {b"gAMA", b"cHRM", b"sRGB", b"cICP", b"pHYs"}
PNG_XMP = "XML:com.adobe.xmp"
TIFF_COMPRESSIONS = ("raw", "packbits", "tiff_lzw")


@dataclass(frozen=True)
class Encoder:
    format: str
    ladder: list[Setting]
    """Settings to choose among. A lossy format's grow finer; a lossless one's grow quicker."""
    lossless: bool
    extras: dict[str, Any]
    """The metadata, as arguments of Pillow's `save`; for TIFF, as tags."""

    def encode(self, image: Image.Image, setting: Setting, *, bare: bool = False) -> bytes:
        extras = {} if bare else dict(self.extras)
        tags = extras.pop("tags", None)
        # Pillow lets other threads run only while it encodes to a real file.
        with TemporaryFile() as file:
            image.save(file, self.format, **setting, **extras)
            file.seek(0)
            data = file.read()
        return _with_tags(data, tags) if tags else data


def encoder_for(image: Image.Image, path: Path) -> Encoder:
    sideways = is_sideways(orientation(image))
    metadata = read_metadata(image, sideways)
    blocks = {"exif": metadata.exif, "xmp": metadata.xmp, "icc_profile": metadata.icc_profile}
    extras: dict[str, Any] = {name: block for name, block in blocks.items() if block}

    if isinstance(image, JpegImageFile):
        ladder = jpeg_ladder(image, sideways, path.stat().st_size)
        return Encoder("JPEG", ladder, False, extras | jpeg_extras(image, metadata))
    if isinstance(image, PngImageFile):
        ladder = [{"optimize": True}, {}]
        return Encoder("PNG", ladder, True, extras | {"pnginfo": _png_info(image, path)})
    if isinstance(image, TiffImageFile):
        return _tiff_encoder(image, metadata)
    if image.format == "WEBP":
        # Without `exact`, the colour under transparent pixels is thrown away.
        if webp_is_lossless(path):
            return Encoder("WEBP", [{"lossless": True, "exact": True}], True, extras)
        return Encoder("WEBP", _by_quality(exact=True), False, extras)
    if image.format == "AVIF":
        alpha = {"alpha:lossless": "1", "alpha:tune": "psnr"} if "A" in image.mode else None
        ladder = _by_quality(subsampling=avif_header(path).subsampling, speed=8, advanced=alpha)
        return Encoder("AVIF", ladder, False, extras)
    extras["metadata"] = [
        block for block in image.info.get("metadata", []) if block["type"] == "iptc"
    ]
    colour = {key: image.info[key] for key in ("chroma", "nclx_profile") if key in image.info}
    return Encoder("HEIF", _by_quality(**colour, enc_params={"preset": "fast"}), False, extras)


def _by_quality(**shared: Any) -> list[Setting]:
    return [{"quality": quality, **shared} for quality in QUALITIES]


def _png_info(image: PngImageFile, path: Path) -> PngInfo:
    info = PngInfo()
    for kind, content in png_chunks(path, PNG_COLOUR_CHUNKS):
        info.add(kind, content)
    for key, text in image.text.items():
        if key == PNG_XMP:
            info.add_itxt(key, without_pictures(text.encode()).decode())
        elif key == "Raw profile type xmp":
            info.add_itxt(PNG_XMP, without_pictures(_raw_profile(text)).decode())
        elif key == "Raw profile type iptc":
            require_no_preview(_raw_profile(text))
            info.add_text(key, text, zip=True)
        elif not key.startswith("Raw profile type"):  # Raw EXIF is written again, cleaned.
            info.add_text(key, text, zip=len(text) > 1000)
    return info


def _raw_profile(text: str) -> bytes:
    """ImageMagick's layout: a name, a length, and then hexadecimal."""
    return bytes.fromhex("".join(text.split()[2:]))


def _tiff_encoder(image: TiffImageFile, metadata: Metadata) -> Encoder:
    blocks = {
        Base.XMLPacket: metadata.xmp,
        Base.InterColorProfile: metadata.icc_profile,
        Base.ImageResources: metadata.photoshop,
        Base.IPTCNAA: iptc_block(image),
    }
    extras = {"tags": metadata.tags | {tag: block for tag, block in blocks.items() if block}}
    compression = image.info["compression"]
    if compression == "jpeg":
        return Encoder("TIFF", _by_quality(compression="jpeg"), False, extras)
    own: Setting = {"compression": compression}
    smallest = {"compression": "tiff_adobe_deflate", "tiffinfo": {Base.Predictor: 2}}
    if compression == "tiff_lzw":
        own["tiffinfo"] = {Base.Predictor: image.tag_v2.get(Base.Predictor, 1)}
    ladder = [smallest, own] if compression in TIFF_COMPRESSIONS else [smallest]
    return Encoder("TIFF", ladder, True, extras)


def _with_tags(tiff: bytes, tags: dict[int, Any]) -> bytes:
    """Put a new directory before `tiff`, since libtiff writes no EXIF and no text past ASCII.

    Pillow counts a directory's strip offsets from its own end, which is where `tiff` then begins.
    """
    with TiffImageFile(BytesIO(tiff)) as image:
        return exif_block(dict(image.tag_v2) | tags).removeprefix(b"Exif\0\0") + tiff
