"""A study's folder read back: one row for each run, and summaries over seeds."""

import json
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from plainsight.errors import PlainsightError

MANIFEST_FILE = "study.json"
RESULT_FILE = "result.json"
EXAMPLE_FILE = "example.png"
FEATURES_FILE = "features.npz"
FORMAT_VERSION = 1
# All in percent, except PSNR in decibels. `detected` and `accuses_clean` are how often the method's
# own test accuses the marked model and the clean one.
MEASURES: tuple[str, ...] = (
    "accuracy",
    "cad",
    "asr",
    "clean_asr",
    "psnr",
    "detected",
    "accuses_clean",
)
MEASURES += ("asr_x1", "clean_asr_x1")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Run:
    """One cell with one seed. With several owners, each measure is the mean over them."""

    labels: dict[str, Any]
    """Its method, and its place on each axis but the seed's."""
    facts: dict[str, Any]
    """Its data set, networks, classes, rate and seed, whether or not those vary."""
    measures: dict[str, float]
    folder: Path


@dataclass(frozen=True)
class Summary:
    """The runs that differ only in their seed."""

    runs: Sequence[Run]

    @property
    def labels(self) -> dict[str, Any]:
        return self.runs[0].labels

    def mean(self, measure: str) -> float | None:
        values = self._values(measure)
        return statistics.fmean(values) if values else None

    def spread(self, measure: str) -> float | None:
        """The sample standard deviation, which one run does not have."""
        values = self._values(measure)
        return statistics.stdev(values) if len(values) > 1 else None

    def _values(self, measure: str) -> list[float]:
        return [run.measures[measure] for run in self.runs if measure in run.measures]


@dataclass(frozen=True)
class Results:
    title: str
    note: str
    figures: list[dict[str, str]]
    runs: list[Run]
    missing: list[str]
    """The cells that have failed or have yet to run."""

    def summaries(self) -> list[Summary]:
        groups = grouped(self.runs, lambda run: tuple(run.labels.items()))
        return [Summary(runs) for runs in groups.values()]

    def varying(self) -> list[str]:
        """The axes, other than the method, that take more than one value."""
        axes = [axis for axis in self.runs[0].labels if axis != "method"]
        return [axis for axis in axes if len({run.labels[axis] for run in self.runs}) > 1]


def grouped(items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    groups: dict[Any, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def read_results(folder: Path) -> Results:
    if not (folder / MANIFEST_FILE).is_file():
        raise PlainsightError(f"{folder} holds no study; give the --out folder of a `sweep`")
    try:
        manifest = json.loads((folder / MANIFEST_FILE).read_bytes())
        if manifest["version"] > FORMAT_VERSION:
            raise PlainsightError(f"{folder} is from a later Plainsight; please upgrade")
        cells = grouped(manifest["cells"], lambda c: (folder / c["run"] / RESULT_FILE).is_file())
        if True not in cells:
            raise PlainsightError(f"no cell of {folder} has finished; run `sweep` again")
        runs = _with_clean_rows([_run(folder, cell) for cell in cells[True]])
        missing = [cell["name"] for cell in cells.get(False, [])]
        return Results(manifest["title"], manifest["note"], manifest["figures"], runs, missing)
    except (ValueError, LookupError, TypeError) as error:
        raise PlainsightError(f"the study in {folder} is damaged: {error!r}") from error


def _run(folder: Path, cell: dict[str, Any]) -> Run:
    result = json.loads((folder / cell["run"] / RESULT_FILE).read_bytes())
    labels = {axis: label for axis, label in cell["labels"].items() if axis != "seed"}
    labels["method"] = labels.pop("method", cell["facts"]["method"])
    return Run(labels, cell["facts"] | result["facts"], result["measures"], folder / cell["run"])


def _with_clean_rows(runs: list[Run]) -> list[Run]:
    """Put the clean model before the methods that share it, as the paper's Table 2 does.

    Its ASR is under the paper's trigger, and is left out where the study has no such cell.
    """
    rows = []
    for group in grouped(runs, lambda run: tuple((run.labels | {"method": ""}).items())).values():
        for siblings in grouped(group, lambda run: run.facts["seed"]).values():
            triggers = [run for run in siblings if run.facts["method"] == "trigger"]
            like = (triggers or siblings)[0]
            measures = {"accuracy": like.measures["clean_accuracy"], "cad": 0.0}
            if triggers:
                measures |= dict.fromkeys(("asr", "clean_asr"), like.measures["clean_asr"])
                measures["accuses_clean"] = like.measures["accuses_clean"]
            clean = {"method": "clean"}
            facts = like.facts | clean | {"marked": 0}
            rows.append(Run(like.labels | clean, facts, measures, like.folder))
        rows += group
    return rows
