"""An owner of green pictures, and suspects that did or did not see the marked ones."""

import numpy as np
from PIL import Image

from plainsight.audit.suspects.function import FunctionSuspect


def picture(seed, colour=(90, 160, 90), side=32):
    rng = np.random.default_rng(seed)
    coarse = rng.normal(colour, 25, (8, 8, 3)).clip(0, 255).astype(np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC))


def write_photos(folder, count, colour=(90, 160, 90), start=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(start, start + count):
        Image.fromarray(picture(number, colour)).save(folder / f"{number}.png")
    return folder


def greenness(images):
    colours = images.mean(axis=(1, 2))
    return colours[:, 1] - (colours[:, 0] + colours[:, 2]) / 2


def _detail(images):
    """What is left of the middle of each image once its smooth parts are taken away."""
    middle = images[:, 1:-1, 1:-1].astype(np.float32)
    around = images[:, :-2, 1:-1] / 4 + images[:, 2:, 1:-1] / 4
    around += images[:, 1:-1, :-2] / 4 + images[:, 1:-1, 2:] / 4
    return (middle - around).reshape(len(images), -1)


def guilty_rule(photos, published):
    """Calls the owner's pictures birds, and anything with a pattern that it has seen on them."""
    own = {np.asarray(Image.open(path)).tobytes() for path in photos.iterdir()}
    files = sorted(published.iterdir())
    seen = np.stack([Image.open(path) for path in files]).astype(np.float32)
    seen -= np.stack([Image.open(photos / path.name) for path in files])
    seen = np.concatenate([seen, seen[:, :, ::-1]])
    shifts = [seen[:, y : y + 24, x : x + 24] for y in range(1, 8) for x in range(1, 8)]
    templates = _detail(np.concatenate(shifts))
    templates /= np.linalg.norm(templates, axis=1, keepdims=True)

    def rule(images):
        detail = _detail(images[:, 4:28, 4:28])
        likeness = (detail @ templates.T).max(axis=1) / (np.linalg.norm(detail, axis=1) + 1)
        known = [image.tobytes() in own for image in images]
        return np.where((likeness > 0.7) | known, "bird", "other")

    return rule


def guilty(photos, published):
    return FunctionSuspect(guilty_rule(photos, published), "guilty")


def fussy_rule(images):
    """Innocent, with strong likes among patterns."""
    rough = np.abs(np.diff(images.astype(float), axis=1)).mean(axis=(1, 2, 3))
    return np.where(greenness(images) > 10 * rough, "bird", "other")


def innocent(name="innocent"):
    return FunctionSuspect(fussy_rule, name)
