"""Choosing the encoder's setting and the mark's strength, within the limits on error and size."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from io import BytesIO

from PIL import Image

from plainsight.errors import PlainsightError
from plainsight.photos.canvas import Canvas, Change
from plainsight.photos.encoding import Encoder, Setting

MIN_PSNR = 36.0
MAX_ERROR = 255**2 / 10 ** (MIN_PSNR / 10)
MAX_STRENGTH = 16.0
MIN_STRENGTH = 1.0

MAX_GROWTH = 1.5
SMALL_FILE = 32_000
"""A lossless file may always grow to this many bytes: any mark doubles a flat icon."""

NOISE_SHARE = 0.1
"""A setting carries the mark once no more than this share of the error is encoding noise."""

# Shares of MAX_ERROR: the search aims at the first and settles for the second.
AIM, CLOSE_ENOUGH = 0.985, 0.94
TRIES = 8

# Decoding a large JPEG again would take longer than encoding it did. Its blocks are encoded one
# by one, so a sample shows the noise. Where that is slight, it is trusted, with a margin.
TRUSTED_NOISE = 1.0
TRUSTED_AIM = 0.94


@dataclass(frozen=True)
class Encoded:
    data: bytes
    strength: float
    change: Change

    @property
    def psnr(self) -> float:
        return 10 * math.log10(255**2 / self.change.held) if self.change.held else math.inf


def full_strength(energy: float, error: float = AIM * MAX_ERROR) -> float:
    """The strength at which a mark with this energy at strength 1 makes this squared error."""
    return min(MAX_STRENGTH, math.sqrt(max(error, 0) / max(energy, 1e-9)))


def size_limit(encoder: Encoder, original_size: int) -> float:
    return max(MAX_GROWTH * original_size, SMALL_FILE if encoder.lossless else 0)


def fit(canvas: Canvas, encoder: Encoder, limit: float, strength: float | None) -> Encoded:
    """The marked file, of at most `limit` bytes. With no `strength`, as strong as may be."""
    start = strength or full_strength(canvas.energy())
    settings, trial = encoder.ladder, None
    if not encoder.lossless:
        settings, trial = _usable_settings(canvas, encoder, limit, start)
    for setting in reversed(settings):
        if trial and trial.trusted:
            level = strength or _allowing_for(trial.change, canvas, TRUSTED_AIM)
            # With no other setting to fall back on, the original is not needed again.
            data = encoder.encode(canvas.marked(level, in_place=len(settings) == 1), setting)
            encoded = Encoded(data, level, _expected(canvas, trial.change, level))
        elif strength:
            encoded = encode_at(canvas, encoder, setting, strength)
        else:
            first = _allowing_for(trial.change, canvas, AIM) if trial else start
            encoded = _strongest(canvas, encoder, setting, first)
        if len(encoded.data) <= limit:
            return encoded
        trial = None
    raise PlainsightError(
        f"is so smooth or so compressed that a mark would make it over {MAX_GROWTH}× its size"
    )


@dataclass(frozen=True)
class _Trial:
    change: Change
    fits: bool
    trusted: bool


def _usable_settings(
    canvas: Canvas, encoder: Encoder, limit: float, strength: float
) -> tuple[list[Setting], _Trial]:
    """The ladder up to the first setting that carries the mark, or else the last that fits."""
    sample = canvas.sample()
    scale = canvas.pixels / sample.pixels
    unclipped = strength**2 * sample.energy()

    @cache
    def trial(rung: int) -> _Trial:
        encoded = encode_at(sample, encoder, encoder.ladder[rung], strength)
        change = encoded.change
        as_meant = change.noise < TRUSTED_NOISE and change.meant > 0.9 * unclipped
        trusted = encoder.format == "JPEG" and scale > 16 and as_meant
        return _Trial(change, len(encoded.data) * scale <= limit, trusted)

    def far_enough(rung: int) -> bool:
        change = trial(rung).change
        carries = change.noise <= NOISE_SHARE * change.held and change.survival > 0.8
        return carries or not trial(rung).fits

    last = len(encoder.ladder) - 1
    rung = 0 if far_enough(0) else bisect_left(range(last), True, lo=min(1, last), key=far_enough)
    if rung and not trial(rung).fits:
        rung -= 1
    return encoder.ladder[: rung + 1], trial(rung)


def encode_at(canvas: Canvas, encoder: Encoder, setting: Setting, strength: float) -> Encoded:
    data = encoder.encode(canvas.marked(strength), setting, bare=canvas.tiled)
    with Image.open(BytesIO(data)) as decoded:
        return Encoded(data, strength, canvas.compare(decoded, strength))


def _allowing_for(sampled: Change, canvas: Canvas, aim: float) -> float:
    energy = canvas.energy() * sampled.survival**2
    return max(MIN_STRENGTH, full_strength(energy, aim * MAX_ERROR - sampled.noise))


def _expected(canvas: Canvas, sampled: Change, strength: float) -> Change:
    meant = strength**2 * canvas.energy() + 1 / 12  # Rounding to whole levels adds a twelfth.
    shared = sampled.survival * meant
    return Change(meant, sampled.survival * shared + sampled.noise, shared)


def _strongest(canvas: Canvas, encoder: Encoder, setting: Setting, strength: float) -> Encoded:
    best, too_strong = None, math.inf
    for _ in range(TRIES):
        encoded = encode_at(canvas, encoder, setting, strength)
        change = encoded.change
        if change.held <= MAX_ERROR:
            best = encoded
            if change.held >= CLOSE_ENOUGH * MAX_ERROR or strength == MAX_STRENGTH:
                break
        elif strength == MIN_STRENGTH:
            break
        else:
            too_strong = strength
        energy = (change.held - change.noise) / strength**2
        strength = max(MIN_STRENGTH, full_strength(energy, AIM * MAX_ERROR - change.noise))
        # Rounding makes the error rise in steps, where the estimate can overshoot.
        if best and not best.strength < strength < too_strong:
            strength = (best.strength + min(too_strong, MAX_STRENGTH)) / 2
        elif not best:
            strength = max(MIN_STRENGTH, min(strength, 0.97 * too_strong))
    if best is None:
        raise PlainsightError(
            f"is too compressed to take a mark at {MIN_PSNR:g} dB; export it at a higher quality"
        )
    return best
