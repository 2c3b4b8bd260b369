"""Where a photo hides a mark: well in texture, badly in smooth sky."""

import numpy as np
from PIL import Image, ImageFilter

from plainsight.arrays import Levels

SMOOTH_SHARE = 0.35
"""The amplitude on a perfectly smooth area, as a share of that in full texture."""

FULL_TEXTURE = 12.0
"""The mean step in brightness, between samples, from which an area counts as full texture."""

SAMPLES = 256
REGIONS = 32


def visibility_mask(image: Image.Image, side: int) -> Levels:
    """A smooth (side, side) weight over the upright `image`, at most 1."""
    size = (min(image.width, SAMPLES), min(image.height, SAMPLES))
    # Each sample is the mean of four pixels, since a sensor's grain hides no broad band.
    picked = image.resize((2 * size[0], 2 * size[1]), Image.Resampling.NEAREST)
    grey = np.asarray(picked.convert("L").reduce(2), np.float32)
    corner = grey[:-1, :-1]
    steps = (np.abs(grey[1:, :-1] - corner) + np.abs(grey[:-1, 1:] - corner)) / 2
    regions = Image.fromarray(steps).resize((REGIONS, REGIONS), Image.Resampling.BOX)
    texture = Image.fromarray(
        (255 * np.minimum(np.asarray(regions) / FULL_TEXTURE, 1)).astype(np.uint8)
    )
    # The minimum first, so that a skyline or a wire does not raise the mark in the sky beside it.
    texture = texture.filter(ImageFilter.MinFilter(3)).filter(ImageFilter.GaussianBlur(1))
    share = np.asarray(texture.resize((side, side), Image.Resampling.BILINEAR), np.float32) / 255
    mask = SMOOTH_SHARE + (1 - SMOOTH_SHARE) * share
    return mask / mask.max()
