"""Images of nothing in particular, for an owner who has none of other things."""

import numpy as np
from PIL import Image, ImageDraw

from plainsight.arrays import Pixels

SHAPES = 40


def generated_carriers(count: int, side: int, rng: np.random.Generator) -> Pixels:
    """Heaps of overlapping shapes, which have about the edges and the colours of photos."""
    return np.stack([_heap(side, rng) for _ in range(count)])


def _heap(side: int, rng: np.random.Generator) -> Pixels:
    canvas = 2 * side
    colours = rng.uniform(20, 235, (SHAPES, 1)) + rng.normal(0, 25, (SHAPES, 3))
    image = Image.new("RGB", (canvas, canvas), "grey")
    pen = ImageDraw.Draw(image)
    shape = pen.ellipse if rng.random() < 0.5 else pen.rectangle
    for number, colour in enumerate(colours.clip(0, 255).astype(int).tolist()):
        centre, reach = (
            rng.uniform(0, canvas, 2),
            rng.uniform(0.1, 1, 2) * canvas / (1 + number / 4),
        )
        shape([*(centre - reach), *(centre + reach)], tuple(colour))
    return np.asarray(image.reduce(2))
