"""Made-up images, so that everything can be tried with no download."""

import numpy as np
from PIL import Image

from plainsight.arrays import Pixels
from plainsight.datamodules.formats import Listing, Split

CLASSES = ("disc", "ring", "dots", "square", "frame", "cross", "saltire", "bars", "posts", "wedge")
SIDE = 32
TRAIN_IMAGES, TEST_IMAGES = 10_000, 2_000


def generate() -> Listing:
    """Shapes of any colour, size and place, on cloudy backgrounds."""
    return Listing(CLASSES, _split(TRAIN_IMAGES, seed=0), _split(TEST_IMAGES, seed=1))


def _split(count: int, seed: int) -> Split:
    labels = [index % len(CLASSES) for index in range(count)]
    return Split(
        labels,
        lambda: (
            ("generated", _draw(CLASSES[label], np.random.default_rng([seed, index])))
            for index, label in enumerate(labels)
        ),
    )


def _draw(shape: str, rng: np.random.Generator) -> Pixels:
    centre, size, tilt = rng.uniform(11, 21, 2), rng.uniform(6, 12), rng.normal(0, 0.2)
    rows, columns = (np.indices((SIDE, SIDE)) - centre[:, None, None]) / size
    y, x = rows + tilt * columns, columns - tilt * rows
    radius, box = np.hypot(x, y), np.maximum(abs(x), abs(y))
    inside = (box < 1) & {
        "disc": radius < 1,
        "ring": abs(radius - 0.8) < 0.2,
        "square": box < 0.85,
        "frame": box > 0.65,
        "cross": np.minimum(abs(x), abs(y)) < 0.22,
        "saltire": abs(abs(x) - abs(y)) < 0.3,
        "bars": np.cos(7 * y) > 0,
        "posts": np.cos(7 * x) > 0,
        "dots": np.hypot(abs(x) - 0.6, abs(y) - 0.6) < 0.35,
        "wedge": 2 * abs(x) < y + 1,
    }[shape]
    coarse = Image.fromarray(rng.integers(60, 196, (5, 5, 3), dtype=np.uint8))
    clouds = np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    image = clouds + inside[..., None] * rng.normal(0, 40, 3) + rng.normal(0, 6, clouds.shape)
    return image.clip(0, 255).astype(np.uint8)
