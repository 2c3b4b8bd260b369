"""Recognising copies of the owner's images, and measuring the mark in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from plainsight.arrays import LUMA, Floats, Levels, Pixels
from plainsight.photos.canvas import stretch
from plainsight.photos.fitting import full_strength

SHORTLIST = 6
BATCH = 256

# A copy is of an original if that explains all but this share of its variance, or all but faint
# noise, and if its tones have not moved far.
MAX_UNEXPLAINED, FAINT_NOISE, MAX_DISTANCE = 0.1, 2.0, 30.0

# A mark is present from this share of its full amplitude, this many standard errors from none.
MIN_SHARE, MIN_ERRORS = 0.15, 6.0
REGIONS = 8

NEAR = 0.55
"""The likeness of fingerprints from which two images count as one. Distinct ones reach 0.4."""


@dataclass(frozen=True)
class Finding:
    original: int | None
    """Which original this is a copy of, if any."""
    share: float = 0.0
    """About how much of a freshly made mark's amplitude is there; 0 if none is found."""


def find_marks(
    copies: Pixels,
    originals: Pixels,
    patterns: Sequence[Levels] | Levels,
    strength: float | None = None,
) -> list[Finding]:
    """For each of `copies`, (M, S, S, 3), its original among (N, S, S, 3), and the mark left.

    `patterns` has one for each original, and `strength` is what marking was given.
    """
    known = _shrunk(originals, 8).reshape(len(originals), -1)
    norms = (known**2).sum(axis=1)
    findings = []
    for copy in copies:
        distances = norms - 2 * known @ _shrunk(copy[None], 8).ravel()
        matches = []
        for index in np.argsort(distances)[:SHORTLIST].tolist():
            same, residual, share = _measure(copy, originals[index], patterns[index], strength)
            if same:
                matches.append((residual, Finding(index, share)))
        findings.append(min(matches, key=lambda match: match[0])[1] if matches else Finding(None))
    return findings


def _measure(
    copy: Pixels, original: Pixels, pattern: Levels, strength: float | None
) -> tuple[bool, float, float]:
    """Whether `copy` shows `original`, the variance that leaves unexplained, and the share."""
    side = len(original)
    if not np.ptp([copy, original], axis=-1).any():  # A grey file holds the brightness alone.
        pattern = np.repeat((pattern @ LUMA)[..., None], 3, axis=-1)
    full = strength or full_strength(float(np.mean(pattern**2)))
    change = copy.astype(np.float64) - original
    mark = full * stretch(pattern, (side, side))

    # Take out of both what resizing, sharpening and colour conversion do to this original.
    effects = _effects(original)
    both = np.concatenate([change, mark], axis=-1).reshape(side**2, 6)
    both -= effects @ np.linalg.lstsq(effects.T @ effects, effects.T @ both)[0]
    seen, expected = both[:, :3], both[:, 3:]
    energy = max(float((expected**2).sum()), 1e-9)
    share = float((seen * expected).sum()) / energy
    rest = seen - share * expected

    # Compression errors are alike in neighbouring pixels, so the error is taken over regions.
    bands = np.arange(side) * REGIONS // side
    regions = (bands[:, None] * REGIONS + bands).ravel()
    error = np.linalg.norm(np.bincount(regions, (rest * expected).sum(axis=1))) / energy
    present = share >= max(MIN_SHARE, MIN_ERRORS * float(error))

    residual = float(np.mean(rest**2))
    allowed = max(MAX_UNEXPLAINED * copy.var(axis=(0, 1)).mean(), FAINT_NOISE**2)
    close = np.mean((change - share * mark) ** 2) < MAX_DISTANCE**2
    same = bool(close and residual < allowed * (3 if present else 1))
    return same, residual, min(share, 1.0) if present else 0.0


def _effects(original: Pixels) -> Floats:
    """For each pixel: a constant, its colours, their blurs, and the slopes that a shift adds."""
    planes = [original.astype(np.float64)]
    for _ in range(2):
        padded = np.pad(planes[-1], ((1, 1), (1, 1), (0, 0)), mode="edge")
        around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
        planes.append(around / 8 + planes[-1] / 2)
    grey = planes[0] @ LUMA
    planes.append(np.stack([*np.gradient(grey), np.ones_like(grey)], axis=-1))
    return np.concatenate(planes, axis=-1).reshape(grey.size, -1)


def near_copies(images: Pixels, originals: Pixels) -> np.ndarray:
    """Which of `images` show one of `originals`: marked or not, resized, recompressed, mirrored.

    The two stacks may differ in their images' size.
    """
    known = _fingerprints(np.concatenate([originals, originals[:, :, ::-1]]))
    near = np.zeros(len(images), bool)
    for start in range(0, len(images), BATCH):
        batch = np.s_[start : start + BATCH]
        near[batch] = (_fingerprints(images[batch]) @ known.T).max(axis=1) > NEAR
    return near


def _fingerprints(images: Pixels, side: int = 32, frequencies: int = 20) -> Levels:
    """Unit vectors of the softened signs of the brightness's low DCT coefficients.

    A periodic mark changes few coefficients, and a sign counts for no more than any other,
    whereas distances between pixels are ruled by the layout, which distinct photos share.
    """
    grey = _shrunk(images, side) @ LUMA
    waves = np.cos(np.pi / side * np.outer(np.arange(frequencies), np.arange(side) + 0.5))
    basis = (waves * np.sqrt(2 / side)).astype(np.float32)
    signs = np.tanh(basis @ grey @ basis.T / 8).reshape(len(images), -1)[:, 1:]
    return signs / np.maximum(np.linalg.norm(signs, axis=1, keepdims=True), 0.01)


def _shrunk(images: Pixels, side: int) -> Levels:
    size = (side, side)
    small = [Image.fromarray(image).resize(size, Image.Resampling.BILINEAR) for image in images]
    return np.array(small, np.float32)
