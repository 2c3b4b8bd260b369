"""The study file: a grid of settings, and the cells that it spans."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from plainsight.errors import PlainsightError
from plainsight.studies.settings import DEFAULTS, check_setting, refuse_unknown

FORMAT_VERSION = 1
MAX_CELLS = 20_000
# Each kind of figure, and its keys that name an axis.
FIGURES = {
    "bars": (),
    "curve": ("x",),
    "heatmap": ("rows", "columns"),
    "examples": (),
    "features": (),
}

Settings = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    labels: dict[str, Any]
    """Its place on each axis."""
    settings: Settings

    def __str__(self) -> str:
        shown = {"method": self.settings["method"]} | self.labels
        return " ".join(f"{axis}={label}" for axis, label in shown.items())


@dataclass(frozen=True)
class Study:
    title: str
    note: str
    settings: Settings
    axes: dict[str, dict[Any, Settings]]
    """For each axis, the settings that each of its labels stands for."""
    figures: list[dict[str, str]]

    def cells(self) -> Iterator[Cell]:
        for places in itertools.product(*(axis.items() for axis in self.axes.values())):
            settings = DEFAULTS | self.settings
            for _, chosen in places:
                settings |= chosen
            settings["shadow_network"] = settings["shadow_network"] or settings["network"]
            if settings["source_class"] != settings["target_class"]:
                labels = {axis: label for axis, (label, _) in zip(self.axes, places, strict=True)}
                yield Cell(labels, settings)

    def on(self, source: str) -> "Study":
        """The same study with one source in place of its data sets."""
        axes = dict(self.axes)
        for name, axis in self.axes.items():
            if all("dataset" in settings for settings in axis.values()):
                # A label's other settings are kept if the source is named as its data set is.
                same = [each for each in axis.values() if each["dataset"] == Path(source).name]
                axes[name] = {Path(source).name: (same or [{}])[0] | {"dataset": source}}
            elif any("dataset" in settings for settings in axis.values()):
                raise PlainsightError(f"only some of {name!r} set the dataset: use --paths")
        return replace(self, settings=self.settings | {"dataset": source}, axes=axes)


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would silently drop part of a grid."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise PlainsightError(f"{key!r} is given twice")
        return super().construct_mapping(node, deep)


def load_study(path: Path) -> Study:
    try:
        with path.open("rb") as file:
            return _study(_mapping(yaml.load(file, _Loader), "a study"), path.stem)
    except (yaml.YAMLError, PlainsightError) as error:
        raise PlainsightError(f"{path}: {' '.join(str(error).split())}") from error


def _study(content: dict[str, Any], name: str) -> Study:
    for key in content:
        refuse_unknown("key", key, ["version", "title", "note", "settings", "grid", "figures"])
    if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise PlainsightError(f"version {content['version']} is unknown; please upgrade Plainsight")
    settings = _settings(content.get("settings") or {}, "settings")
    grid = _mapping(content.get("grid") or {}, "grid")
    axes = {axis: _axis(axis, values) for axis, values in grid.items()}
    if twice := sorted(settings.keys() & axes.keys()):
        raise PlainsightError(f"{twice[0]!r} is in both settings and grid")
    if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise PlainsightError(f"the grid has {count:,} cells; the limit is {MAX_CELLS:,}")
    figures = content.get("figures", [{"kind": "bars"}])
    if not isinstance(figures, list):
        raise PlainsightError("figures must be a list")
    study = Study(
        str(content.get("title") or name),
        str(content.get("note") or "").strip(),
        settings,
        axes,
        [_figure(_mapping(figure, "a figure"), list(axes)) for figure in figures],
    )
    if next(study.cells(), None) is None:
        raise PlainsightError("no cell has a source_class that differs from its target_class")
    return study


def _axis(name: str, values: Any) -> dict[Any, Settings]:
    if isinstance(values, dict):
        axis = {str(label): _settings(each or {}, f"{label}") for label, each in values.items()}
    else:
        values = values if isinstance(values, list) else [values]
        if name == "method":  # Every study has the clean model, whether or not it is listed.
            values = [value for value in values if value != "clean"]
        axis = {_label(value): {name: check_setting(name, value)} for value in values}
    if not axis:
        raise PlainsightError(f"the axis {name!r} has nothing to run")
    return axis


def _label(value: Any) -> Any:
    return value if isinstance(value, str | int | float) else str(value).lower()


def _settings(content: Any, where: str) -> Settings:
    return {key: check_setting(key, value) for key, value in _mapping(content, where).items()}


def _figure(figure: dict[str, Any], axes: list[str]) -> dict[str, str]:
    kind = figure.get("kind")
    refuse_unknown("kind of figure", kind, FIGURES)
    for key in figure:
        refuse_unknown(f"key of a {kind} figure", key, ["kind", *FIGURES[str(kind)]])
    for key in FIGURES[str(kind)]:
        refuse_unknown(f"axis for the {kind}'s {key}", figure.get(key), set(axes) - {"seed"})
    return figure


def _mapping(content: Any, what: str) -> dict[str, Any]:
    if not isinstance(content, Mapping):
        raise PlainsightError(f"{what} must be a mapping of `key: value` lines")
    return {str(key): value for key, value in content.items()}
