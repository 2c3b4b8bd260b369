"""Playing an owner's whole job through on small networks, in a folder that is then deleted."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from tqdm import trange

from plainsight.arrays import Pixels
from plainsight.audit.plan import Plan
from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.wrappers import LabelsOnly
from plainsight.audit.verdict import audit_in_memory
from plainsight.datamodules.loading import load_source
from plainsight.errors import PlainsightError
from plainsight.marks.key import Key, Terms
from plainsight.marks.keyed import make_key, spread
from plainsight.owner.preparing import Holdings, read_holdings
from plainsight.photos.batch import Job, mark_files
from plainsight.photos.folders import find_classes
from plainsight.photos.thumbnails import thumbnails
from plainsight.resizing import resized
from plainsight.studies.runs import fit_in_child, flags

LARGEST_SIDE = 64
OPTIMIZERS = ("adamw", "sgd")
"""In turns, since suspects differ, and the interval should show it."""


def try_stand_ins(
    images: Path,
    label: str | None,
    count: int | None,
    strength: float | None,
    shadow: str | None,
    data: str | None,
    size: int,
    epochs: int,
    trials: int,
) -> tuple[list[float], int, int]:
    """Each trial's p-value, the number of marked images, and the size of the training set."""
    held = read_holdings(images, label, count, strength, shadow, None)
    side = min(next(iter(held.classes.values())).pixels.shape[1], LARGEST_SIDE)
    if size <= held.count:
        raise PlainsightError(f"a training set of {size} has no room beside {held.count} marked")
    if label is None and data is None:
        rest = _other_classes(images, held, side, size)
    else:
        rest = _background(data or "cifar10", side, size)
    p_values, trained_on = [], 0
    for trial in trange(trials, desc="Stand-ins", leave=False):
        key = make_key(
            held.classes, held.count, Terms(strength, Plan.queries, Plan.rounds), held.others
        )
        with TemporaryDirectory(prefix="plainsight-") as name:
            folder = Path(name)
            classes = _training_set(held, key, images, folder / "marked", rest, side, size)
            # Classes go by number, since a label need not be a folder's name.
            names = {label: f"class{number}" for number, label in enumerate(classes)}
            trained_on = _write({names[label]: classes[label] for label in names}, folder / "data")
            settings = {"data.source": folder / "data", "data.whole": True}
            settings |= {"trainer.max_epochs": epochs, "seed_everything": trial}
            settings["model.optimizer"] = OPTIMIZERS[trial % len(OPTIMIZERS)]
            # Nothing of the owner's goes to W&B, or stays in the cache.
            private = {"WANDB_MODE": "disabled", "PLAINSIGHT_CACHE": str(folder / "cache")}
            fit_in_child(flags("target", settings), folder / "run", environment=private)
            suspect = LabelsOnly(open_suspect(str(folder / "run")))
            # A stand-in may be too weak for the audit to work out which label is the owner's.
            plan = Plan(mapping={label: [names[label]] for label in key.lineup.examples})
            p_values.append(audit_in_memory(key, suspect, plan).p_value)
    return p_values, held.count, trained_on


def _other_classes(images: Path, held: Holdings, side: int, size: int) -> dict[str, Pixels]:
    found = {name: each for name, each in find_classes(images).items() if name not in held.classes}
    read = {name: _read(spread(paths, size), side) for name, paths in found.items()}
    return {name: pixels for name, pixels in read.items() if len(pixels)}


def _background(data: str, side: int, size: int) -> dict[str, Pixels]:
    source = load_source(data, side)
    places = [np.flatnonzero(source.train.labels == index) for index in range(len(source.classes))]
    most = -(-size // len(places))
    return {
        name: source.train.pixels[spread(list(each), most)]
        for name, each in zip(source.classes, places, strict=True)
        if len(each)
    }


def _training_set(
    held: Holdings, key: Key, images: Path, out: Path, rest: dict[str, Pixels], side: int, size: int
) -> dict[str, Pixels]:
    """The marked files, and an equal part of each class's other images."""
    names = [each.name for each in key.chosen]
    patterns = zip(names, key.patterns(key.draw()), strict=True)
    mark_files([Job(images / name, out / name, own) for name, own in patterns], key.terms.strength)
    pools, chosen = dict(rest), set(names)
    for label, own in held.classes.items():
        unmarked = [i for i in range(len(own.pixels)) if own.identify(i)[0] not in chosen]
        pools[label] = resized(own.pixels[spread(unmarked, size)], (side, side))
    room = min(1.0, (size - len(names)) / max(sum(map(len, pools.values())), 1))
    classes = {name: pool[: round(room * len(pool))] for name, pool in pools.items()}
    for label in held.classes:
        mine = [out / e.name for e in key.chosen if key.lineup.groups[e.group].label == label]
        classes[label] = np.concatenate([_read(mine, side), classes[label]])
    return classes


def _read(paths: list[Path], side: int) -> Pixels:
    read, _ = thumbnails(paths, side, markable=False)
    return np.array([each.pixels for each in read], np.uint8).reshape(-1, side, side, 3)


def _write(classes: dict[str, Pixels], folder: Path) -> int:
    for name, pixels in classes.items():
        for split, part in (("train", pixels), ("test", pixels[:1])):
            (place := folder / split / name).mkdir(parents=True)
            for index, image in enumerate(part):
                Image.fromarray(image).save(place / f"{index}.png", compress_level=0)
    return sum(map(len, classes.values()))
