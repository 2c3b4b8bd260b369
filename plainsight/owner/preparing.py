"""Reading an owner's folder into what a key is made from."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from statistics import median_low

import numpy as np

from plainsight.arrays import Pixels
from plainsight.errors import PlainsightError
from plainsight.marks.keyed import OwnClass, group_count, require_count, spread
from plainsight.marks.lineup import EXAMPLES, MAX_GROUPS, MAX_SIDE, query_side
from plainsight.owner.carriers import read_carriers
from plainsight.owner.shadows import open_shadow, shadow_of_class
from plainsight.photos.folders import find_classes, find_images
from plainsight.photos.opening import Refusal, opened
from plainsight.photos.thumbnails import Thumbnail, thumbnails

DEFAULT_COUNT = 300


@dataclass(frozen=True)
class Holdings:
    classes: dict[str, OwnClass]
    others: Pixels | None
    count: int
    refused: list[Refusal]


def read_holdings(
    images: Path,
    label: str | None,
    count: int | None,
    strength: float | None,
    shadow: str | None,
    carriers: Path | None,
) -> Holdings:
    if label is not None and not label.strip():
        raise PlainsightError("the label is empty")
    found = _class_folders(images) if label is None else {label: find_images(images)}
    wanted = DEFAULT_COUNT if count is None else count
    used = _largest_classes(found, wanted, group_count(wanted, strength))
    require_count(1 if count is None else count, sum(len(found[name]) for name in used))
    side = _side([path for name in used for path in found[name]])
    if carriers and Path(carriers).resolve() == images.resolve():
        raise PlainsightError("--carriers must show other things than the images to mark")
    others = read_carriers(carriers, side) if carriers else None
    if others is None and (rest := [p for name in found if name not in used for p in found[name]]):
        shown, _ = thumbnails(spread(rest, EXAMPLES), side, markable=False)
        others = np.stack([each.pixels for each in shown]) if shown else None

    inside = [path for path in images.iterdir() if label is not None and path.is_dir()]
    classes = {}
    refused = [Refusal(path, "is a folder, and --label searches no subfolders") for path in inside]
    for name in used:
        read, failed = thumbnails(found[name], side, strength=strength)
        refused += failed
        if read:
            classes[name] = _own_class(read, images)
    if not classes:
        raise PlainsightError(f"no image in {images} can be marked: {refused[-1]}")
    if shadow:
        model = open_shadow(str(shadow))
        for name, own in classes.items():
            classes[name] = replace(own, shadow=shadow_of_class(model, name, own.pixels))
    usable = sum(len(own.pixels) for own in classes.values())
    return Holdings(classes, others, count or min(DEFAULT_COUNT, usable), refused)


def _class_folders(images: Path) -> dict[str, list[Path]]:
    try:
        return find_classes(images)
    except PlainsightError as error:
        hint = "; for a folder of one class, pass --label" if images.is_dir() else ""
        raise PlainsightError(f"{error}{hint}") from None


def _largest_classes(found: dict[str, list[Path]], count: int, groups: int) -> list[str]:
    """One for each group, or more if those hold too few images."""
    names = sorted(found, key=lambda name: -len(found[name]))[:MAX_GROUPS]
    short = sum(total < count for total in accumulate(len(found[name]) for name in names))
    return names[: max(groups, short + 1)]


def _side(paths: list[Path]) -> int:
    sides = []
    for path in spread(paths, 15):
        with suppress(Refusal), opened(path) as image:
            sides.append(min(image.size))
    return query_side(median_low(sides or [MAX_SIDE]))


def _own_class(read: list[Thumbnail], folder: Path) -> OwnClass:
    names = [(each.path.relative_to(folder).as_posix(), each.sha256) for each in read]
    return OwnClass(np.stack([each.pixels for each in read]), names.__getitem__)
