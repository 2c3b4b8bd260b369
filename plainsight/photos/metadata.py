"""The credits and colour that a marked file keeps, without any picture hidden among them."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from PIL import Image, TiffImagePlugin
from PIL.AvifImagePlugin import AvifImageFile
from PIL.ExifTags import IFD, Base
from PIL.IptcImagePlugin import getiptcinfo

from plainsight.errors import PlainsightError

# Listed one by one, because others hold previews, layers and offsets into the old file.
# The orientation is left out, which means upright.
MAIN_TAGS = {
    *(Base.Artist, Base.Copyright, Base.ImageDescription, Base.DocumentName, Base.PageName),
    *(Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject),
    *(Base.Make, Base.Model, Base.Software, Base.ProcessingSoftware, Base.HostComputer),
    *(Base.DateTime, Base.Rating, Base.RatingPercent, Base.YCbCrPositioning),
    *(Base.XResolution, Base.YResolution, Base.ResolutionUnit),
    *(Base.WhitePoint, Base.PrimaryChromaticities),
}

IPTC_RESOURCE = 0x0404
# Beside IPTC: the copyright flag, the owner's URL, and the digest that ties IPTC to XMP.
PHOTOSHOP_RESOURCES = (IPTC_RESOURCE, 0x040A, 0x040B, 0x0425)

JPEG_START = b"\xff\xd8\xff"
_XMP_THUMBNAILS = re.compile(rb"<(\w+:Thumbnails)>.*?</\1>", re.DOTALL)
_BASE64_PICTURE = re.compile(rb"(?<=[>\"'])\s*(?:/9j/|iVBORw0KGgo|SUkqA|TU0AK)[^<\"']*")
_XMP_ORIENTATION = re.compile(rb"(tiff:Orientation(?:>|\s*=\s*[\"'])\s*)\d")


@dataclass(frozen=True)
class Metadata:
    tags: dict[int, Any] = field(default_factory=dict)
    xmp: bytes = b""
    icc_profile: bytes = b""
    photoshop: bytes = b""

    @property
    def exif(self) -> bytes:
        return exif_block(self.tags) if self.tags else b""


def read_metadata(image: Image.Image, sideways: bool) -> Metadata:
    """What to write beside the pixels of `image`, once they have been turned upright."""
    return Metadata(
        tags=_tags(_exif(image), sideways),
        xmp=without_pictures(image.info.get("xmp") or b""),
        icc_profile=image.info.get("icc_profile") or b"",
        photoshop=_photoshop_block(image),
    )


def exif_block(tags: dict[int, Any]) -> bytes:
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()


def without_pictures(xmp: bytes) -> bytes:
    """XMP with no thumbnail, depth map or original in it, and with the orientation reset."""
    xmp = _BASE64_PICTURE.sub(b"", _XMP_THUMBNAILS.sub(b"", xmp))
    return _XMP_ORIENTATION.sub(rb"\g<1>1", xmp)


def require_no_preview(iptc: bytes) -> bytes:
    if JPEG_START in iptc:
        raise PlainsightError("holds an unmarked preview among its IPTC credits; remove that first")
    return iptc


def iptc_block(image: TiffImagePlugin.TiffImageFile) -> bytes:
    """Written anew, since Photoshop declares the tag to be numbers and Pillow keeps just one."""
    block = b""
    for (record, number), values in (getiptcinfo(image) or {}).items():
        for value in values if isinstance(values, list) else [values]:
            data = require_no_preview(value or b"")
            block += struct.pack(">BBBH", 0x1C, record, number, len(data)) + data
    return block


def _exif(image: Image.Image) -> Image.Exif:
    if not isinstance(image, AvifImageFile):
        return image.getexif()
    # Opening a turned AVIF rewrites its EXIF, in ASCII. Only the decoder has the real one, and
    # an image drops its decoder once it is loaded.
    exif = Image.Exif()
    with AvifImageFile(image.filename) as unloaded:
        exif.load(unloaded._decoder.get_info()[4] or b"")
    return exif


def _tags(exif: Image.Exif, sideways: bool) -> dict[int, Any]:
    tags = {tag: exif[tag] for tag in exif if tag in MAIN_TAGS}
    camera = dict(exif.get_ifd(IFD.Exif))
    camera.pop(Base.MakerNote, None)  # Cameras keep a large preview here.
    if camera.pop(IFD.Interop, None):
        camera[IFD.Interop] = exif.get_ifd(IFD.Interop)
    if sideways:
        _swap(camera, Base.ExifImageWidth, Base.ExifImageHeight)
        _swap(tags, Base.XResolution, Base.YResolution)
    for group, members in ((IFD.Exif, camera), (IFD.GPSInfo, exif.get_ifd(IFD.GPSInfo))):
        if members := _writable(members, group):
            tags[group] = members
    return _writable(tags)


def _swap(tags: dict[int, Any], first: int, second: int) -> None:
    if first in tags and second in tags:
        tags[first], tags[second] = tags[second], tags[first]


class _Verbatim(str):
    """Pillow reads EXIF text as Latin-1 but writes ASCII, which would turn © and é into ?."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return super().encode("latin-1", "replace")


def _writable(tags: dict[int, Any], group: int | None = None) -> dict[int, Any]:
    """Without the tags that a camera gave the wrong type, which Pillow refuses to write."""
    kept = {}
    for tag, value in tags.items():
        if isinstance(value, str):
            value = _Verbatim(value)
        with suppress(struct.error, TypeError, ValueError, AttributeError):
            directory = TiffImagePlugin.ImageFileDirectory_v2(group=group)
            directory[tag] = value
            directory.tobytes()
            kept[tag] = value
    return kept


def _photoshop_block(image: Image.Image) -> bytes:
    resources = image.info.get("photoshop", {})
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        resources = {code: block["data"] for code, block in image.get_photoshop_blocks().items()}
    require_no_preview(resources.get(IPTC_RESOURCE, b""))
    return b"".join(
        # A resource has a signature, a code, an empty name, and data padded to an even length.
        struct.pack(">4sHHI", b"8BIM", code, 0, len(data)) + data + b"\0" * (len(data) % 2)
        for code, data in resources.items()
        if code in PHOTOSHOP_RESOURCES
    )
