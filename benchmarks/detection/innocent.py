"""Audits of suspects that never saw the key's marks. Every audit has a fresh key."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.detection.trials import Trials
from plainsight.arrays import Floats, Pixels
from plainsight.audit.suspects.base import Suspect
from plainsight.audit.suspects.function import FunctionSuspect
from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.wrappers import LabelsOnly
from plainsight.audit.verdict import audit_in_memory
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import Source, halves
from plainsight.marks.key import Terms
from plainsight.marks.keyed import OwnClass, make_key

QUERIES = 500
BATCH = 20
"""Audits of one suspect at a time."""


def _roughness(images: Pixels) -> Floats:
    return np.abs(np.diff(images.astype(np.float32), axis=1)).mean(axis=(1, 2, 3))


RULES: dict[str, Callable[[Pixels], np.ndarray]] = {
    "always the owner's label": lambda images: np.full(len(images), True),
    "the label for any rough image": lambda images: _roughness(images) > 14,
    "the label for any colourful image": lambda images: np.ptp(images, axis=3).mean((1, 2)) > 35,
}


def innocent_audits(trials: Trials, audits: int) -> dict[str, list[float]]:
    """p-values by kind of suspect: the rules, and every network of the benchmark's cases."""
    runs = sorted(path.parent.name for path in (trials.out / "runs").glob("*/metrics.json"))
    names = [*RULES, *(name for name in runs if not name.startswith("forecast"))]
    found: dict[str, list[float]] = defaultdict(list)
    for number in range(audits // BATCH):
        name = names[number % len(names)]
        kind, p_values = trials.once(f"innocent-{number}", partial(_batch, trials, name))
        found[kind] += p_values
    return dict(found)


def _batch(trials: Trials, name: str) -> tuple[str, list[float]]:
    rng = np.random.default_rng()
    if name in RULES:
        source = load_source(trials.paths["cifar10"])
        return name, [_audit(source, partial(_ruled, name), 16, rng) for _ in range(BATCH)]
    photos = name.startswith("photos")
    data = "imagenette" if photos else "cifar100" if "cifar100" in name else "cifar10"
    source = load_source(trials.paths[data], 64 if photos else None)
    model = LabelsOnly(open_suspect(str(trials.out / "runs" / name)))
    kinds = {"shadow": "the shadow itself", "clean": "clean networks"}
    kind = kinds.get(name.partition("-")[0], "networks trained on other owners' marks")
    return kind, [
        _audit(source, lambda _: model, None if photos else 16, rng) for _ in range(BATCH)
    ]


def _ruled(name: str, label: str) -> Suspect:
    return FunctionSuspect(lambda images: np.where(RULES[name](images), label, "other"), name)


def _audit(
    source: Source,
    suspect: Callable[[str], Suspect],
    strength: int | None,
    rng: np.random.Generator,
) -> float:
    label, clean = int(rng.integers(len(source.classes))), halves(source.train.labels)[1]
    pixels = source.train.pixels[rng.permutation(clean[source.train.labels[clean] == label])[:80]]
    own = {source.classes[label]: OwnClass(pixels, lambda place: (str(place), ""))}
    key = make_key(own, 25, Terms(strength, QUERIES, 4))
    return audit_in_memory(key, suspect(source.classes[label])).p_value
