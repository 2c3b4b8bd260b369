import base64
import struct
from io import BytesIO

import pytest
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from plainsight.photos.marking import mark_file
from plainsight.photos.thumbnails import thumbnail
from tests.photos.making import SAMPLES, exiftool, pattern, psnr, saved, scene, tags

OWNER = "© Zoë 山田"
CREDITS = {
    "EXIF:Artist": OWNER,
    "EXIF:Copyright": OWNER,
    "EXIF:OwnerName": OWNER,
    "EXIF:ISO": 200,
    "EXIF:GPSAltitude": 12.5,
    "XMP:Rights": OWNER,
}


def small_jpeg():
    buffer = BytesIO()
    scene(size=(40, 30)).save(buffer, "JPEG")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jpg", {"quality": 90}),
        ("a.png", {}),
        ("a.webp", {"quality": 90}),
        ("a.tif", {}),
        ("a.tif", {"compression": "tiff_lzw"}),
        ("a.avif", {"speed": 9}),
        ("a.heic", {"quality": 70}),
    ],
)
def test_credits_and_colour_stay_and_thumbnails_go(tmp_path, name, options):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif = Image.Exif()
    exif[0x0112] = 6
    source = saved(tmp_path / name, icc_profile=profile, exif=exif.tobytes(), **options)
    preview = small_jpeg()
    (tmp_path / "preview").write_bytes(preview)
    credits = CREDITS | ({"IPTC:Credit": "Agency"} if name[2:] in ("jpg", "png", "tif") else {})
    hidden = ["XMP-xmp:ThumbnailImage"]
    if name == "a.jpg":
        hidden += ["EXIF:ThumbnailImage", "Photoshop:PhotoshopThumbnail"]
    exiftool(
        *(f"-{tag}={value}" for tag, value in credits.items()),
        *(f"-{tag}<={tmp_path / 'preview'}" for tag in hidden),
        "-XMP-tiff:Orientation#=6",
        source,
    )
    encoded = base64.b64encode(preview)[:40]
    assert encoded in source.read_bytes()

    thumbnail(source, 32)  # Reads the metadata after the pixels.
    marked = mark_file(source, tmp_path / "out" / name, pattern()).destination
    [found] = tags(marked)
    assert {tag: found.get(tag) for tag in credits} == credits
    assert {value for tag, value in found.items() if tag.endswith(":Orientation")} <= {1}
    assert not [tag for tag in found if "Thumbnail" in tag or "Error" in tag]
    assert encoded not in marked.read_bytes()
    assert preview[-100:] not in marked.read_bytes()
    with Image.open(marked) as image:
        assert image.size == (160, 240)
        assert image.info["icc_profile"] == profile
    assert psnr(source, marked) >= 36


def test_maker_notes_second_frames_and_trailers_go(tmp_path):
    preview = small_jpeg()
    exif = Image.Exif()
    exif[0x8769] = {0x927C: preview}
    source = tmp_path / "a.jpg"
    scene().save(source, "MPO", exif=exif, save_all=True, append_images=[scene()])
    source.write_bytes(source.read_bytes() + preview)
    marked = mark_file(source, tmp_path / "b.jpg", pattern()).destination
    assert source.read_bytes().count(b"\xff\xd8\xff") >= 4
    assert marked.read_bytes().count(b"\xff\xd8\xff") == 1


def test_a_tag_of_the_wrong_type_does_not_cost_the_others(tmp_path):
    text_as_resolution = struct.pack("<HHI4s", 0x011A, 2, 3, b"72\0\0")
    artist = struct.pack("<HHI4s", 0x013B, 2, 4, b"Ann\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + text_as_resolution + artist + bytes(4)
    marked = mark_file(saved(tmp_path / "a.jpg", exif=exif), tmp_path / "b.jpg", pattern())
    with Image.open(marked.destination) as image:
        assert image.getexif()[0x013B] == "Ann"


def test_png_keeps_its_text_and_gamma(tmp_path):
    info = PngInfo()
    info.add_text("Author", OWNER)
    xmp = f"<x:xmpmeta>{OWNER}</x:xmpmeta>".encode()
    info.add_text("Raw profile type xmp", f"\nxmp\n{len(xmp):8}\n{xmp.hex()}\n")
    info.add(b"gAMA", struct.pack(">I", 55555))
    marked = mark_file(saved(tmp_path / "a.png", pnginfo=info), tmp_path / "b.png", pattern())
    with Image.open(marked.destination) as image:
        assert (image.info["Author"], image.info["gamma"]) == (OWNER, 0.55555)
        assert image.info["xmp"] == xmp


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample photos are not here")
@pytest.mark.parametrize("name", ["flower2.jpg", "iptc.jpg", "sugarshack.mpo"])
def test_camera_files_keep_every_descriptive_tag(tmp_path, name):
    before, after = tags(
        SAMPLES / name, mark_file(SAMPLES / name, tmp_path / name, pattern()).destination
    )
    layout = ("Thumbnail", "Compression", "PrintIM", "ImageWidth", "ImageHeight", "Sample")
    layout += ("Photometric", "Planar", "Orientation")
    for tag, value in before.items():
        if tag.startswith(("EXIF", "XMP", "IPTC", "ICC")) and not any(w in tag for w in layout):
            assert after.get(tag) == value, tag
    assert not [tag for tag in after if "Thumbnail" in tag or "Preview" in tag]
