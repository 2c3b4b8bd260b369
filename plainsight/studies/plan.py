"""From cells to stages. A stage is named by all that decides it, so equal stages run once."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import Source
from plainsight.errors import PlainsightError
from plainsight.report.results import RESULT_FILE
from plainsight.studies.runs import flags
from plainsight.studies.settings import read_config, scoped_flags
from plainsight.studies.study import Settings

# These have checksums, so their names say what they hold, and a dry run need not download them.
CLASS_COUNTS = {"cifar10": 10, "cifar100": 100, "tiny-imagenet": 200}
# A fixed square depends on neither a shadow nor epsilon, so changing those must not rerun it.
SQUARES = ("badnets-c", "badnets-d", "mib")

open_source = cache(load_source)


def named_sources(settings: Settings) -> dict[str, str]:
    """The settings that name a data set."""
    given = {key: value for key, value in settings.items() if isinstance(value, str)}
    return {key: given[key] for key in given if key == "dataset" or key.endswith(".other_data")}


@dataclass(frozen=True)
class Data:
    source: str
    image_size: int | None

    def open(self) -> Source:
        return open_source(self.source, self.image_size)

    @property
    def identity(self) -> str:
        return self.source if self.source in CLASS_COUNTS else self.open().fingerprint

    def identity_of(self, other: str) -> str:
        """Another source's, at the size of this one's images, as a method reads it."""
        side = None if other in CLASS_COUNTS else min(self.open().image_size)
        return Data(other, side).identity

    @property
    def class_count(self) -> int:
        return CLASS_COUNTS.get(self.source) or len(self.open().classes)


@dataclass(frozen=True, eq=False)
class Stage:
    kind: str
    """shadow, clean, mark, marked, or result. All but the last are a `fit`."""
    config: str | None
    settings: Settings
    data: Data
    store: Path
    inputs: dict[str, "Stage | list[Stage]"] = field(default_factory=dict)
    """The stages that it reads, by the flag that hands them over."""

    @cached_property
    def folder(self) -> Path:
        config = self.config and read_config(self.config)
        sources = named_sources(self.settings)
        settings = self.settings | {key: self.data.identity_of(sources[key]) for key in sources}
        deciding = [config, settings, self.data.identity, [s.folder.name for s in self.needs]]
        digest = hashlib.sha256(json.dumps(deciding, sort_keys=True, default=str).encode())
        name = self.config if self.kind == "mark" else self.kind
        return self.store / f"{name}-{digest.hexdigest()[:12]}"

    @property
    def needs(self) -> list["Stage"]:
        given = self.inputs.values()
        return [stage for each in given for stage in (each if isinstance(each, list) else [each])]

    @property
    def done(self) -> bool:
        """Each of these files is written last, and whole or not at all."""
        return (self.folder / ("metrics.json" if self.config else RESULT_FILE)).exists()

    @property
    def arguments(self) -> list[str]:
        assert self.config is not None
        folders = {
            flag: [stage.folder for stage in each] if isinstance(each, list) else each.folder
            for flag, each in self.inputs.items()
        }
        return flags(self.config, {"data.source": self.data.source} | self.settings | folders)


def plan_cell(settings: Settings, store: Path, *, features: bool = False) -> Stage:
    """The stage that holds a cell's result. All the others hang from it."""
    target = _flags(settings, "classifiers", "target") | {"model.network": settings["network"]}
    size = target.get("data.image_size")
    if not isinstance(size, int | None):
        raise PlainsightError(f"data.image_size is a whole number, not {size!r}")
    data = Data(settings["dataset"], size)
    clean = Stage("clean", "target", target, data, store)
    marks = list(_marks(settings, data, store))
    inputs: dict[str, Any] = {"model.clean_run": clean, "data.marks": marks}
    marked = Stage("marked", "target", target, data, store, inputs)
    inputs = {"marked": marked, "clean": clean, "marks": marks}
    return Stage("result", None, {"features": features}, data, store, inputs)


def _marks(settings: Settings, data: Data, store: Path) -> Iterator[Stage]:
    method, owners = settings["method"], settings["owners"]
    amount = "count" if settings["count"] else "rate"
    # The marked run measures every Mark, so measuring each on the shadow would be wasted.
    shared = {"trainer.limit_val_batches": 0, f"model.{amount}": settings[amount]}
    shared |= _flags(settings, "mark", method)
    inputs: dict[str, Any] = {}
    if method not in SQUARES:
        shadow = _flags(settings, "classifiers", "shadow")
        # With the target's seed it would start from the target's weights, which no owner knows.
        shadow["seed_everything"] += 1
        shadow["model.network"] = settings["shadow_network"]
        inputs["model.shadow"] = Stage("shadow", "shadow", shadow, data, store)
        shared["model.epsilon"] = settings["epsilon"]
    for owner in range(owners):
        own = {"model.owner": owner, "model.owners": owners}
        for key in ("source_class", "target_class"):
            own[f"model.{key}"] = _moved_on(settings[key], owner, data)
        yield Stage("mark", method, shared | own, data, store, inputs)


def _moved_on(label: int | str, owner: int, data: Data) -> int | str:
    """Each further owner takes the next pair of classes."""
    if not owner:
        return label
    index = label if isinstance(label, int) else data.open().class_index(label)
    return (index + owner) % data.class_count


def _flags(settings: Settings, *scopes: str) -> Settings:
    return {"seed_everything": settings["seed"]} | scoped_flags(settings, *scopes)


def unfinished(stages: Iterable[Stage]) -> dict[Path, Stage]:
    """What must run for these to be done, by folder, each after the stages that it needs."""
    work: dict[Path, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.folder not in work and not stage.done:
            for needed in stage.needs:
                visit(needed)
            work[stage.folder] = stage

    for stage in stages:
        visit(stage)
    return work
