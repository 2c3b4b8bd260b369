"""Photos and patterns for tests, and independent ways to read the results."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "photos"


def scene(seed=0, size=(240, 160), mode="RGB"):
    """Detail at every scale, as in a photo."""
    random = np.random.default_rng(seed)
    total = np.full((size[1], size[0], 3), 125, np.float32)
    for side, spread in ((3, 30), (8, 18), (24, 10), (64, 5)):
        noise = random.normal(size=(side, side, 1)) + 0.4 * random.normal(size=(side, side, 3))
        layer = Image.fromarray((128 + spread * noise).clip(0, 255).astype(np.uint8))
        total += np.asarray(layer.resize(size, Image.Resampling.BICUBIC)) - np.float32(128)
    total += 2 * random.standard_normal((size[1], size[0], 1), np.float32)
    image = Image.fromarray(total.clip(0, 255).astype(np.uint8)).convert(mode)
    if mode in ("RGBA", "LA"):
        image.putalpha(Image.linear_gradient("L").resize(size))
    return image


def pattern(seed=0, side=64):
    random = np.random.default_rng(seed)
    rows, columns = (np.mgrid[:side, :side, :1][:2] + 0.5) / side
    phase = (3 + seed % 5) * rows + (3 + seed // 5 % 5) * columns + random.uniform(0, 0.3, 3)
    return np.sin(2 * np.pi * phase).astype(np.float32)


def saved(path, image=None, **options):
    if path.suffix == ".heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    path.parent.mkdir(parents=True, exist_ok=True)
    (image or scene()).save(path, **options)
    return path


def seen(path, mode="RGB"):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert(mode), np.float32)


def psnr(first, second):
    return 10 * np.log10(255**2 / np.mean((seen(first) - seen(second)) ** 2))


def exiftool(*arguments):
    if shutil.which("exiftool") is None:
        pytest.skip("exiftool is not on PATH")
    return subprocess.run(["exiftool", *arguments], capture_output=True, check=True).stdout


def tags(*paths):
    return json.loads(exiftool("-json", "-G0", "-a", "-n", *paths))
