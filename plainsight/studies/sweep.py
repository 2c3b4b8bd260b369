"""Running a study: every stage that is not done yet, each once its inputs are."""

import os
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from plainsight.errors import PlainsightError
from plainsight.files import write_json
from plainsight.report.results import FORMAT_VERSION, MANIFEST_FILE
from plainsight.studies.plan import Stage, named_sources, plan_cell, unfinished
from plainsight.studies.settings import DEFAULTS, refuse_unknown
from plainsight.studies.study import Cell, Study

if TYPE_CHECKING:  # They import torch, which a finished study does not wait for.
    from plainsight.studies.workers import Job, LocalWorkers, SlurmWorkers


@dataclass(frozen=True)
class Sweep:
    study: Study
    folder: Path
    cells: list[tuple[Cell, Stage]]
    """Each cell, with the stage that holds its result."""

    @classmethod
    def plan(cls, study: Study, folder: Path, store: Path, paths: Mapping[str, str]) -> "Sweep":
        cells = list(study.cells())
        # The command line turns the hyphens of an option's name into underscores.
        used = {name for cell in cells for name in named_sources(cell.settings).values()}
        names = {name.replace("-", "_"): name for name in sorted(used)}
        for name in paths:
            refuse_unknown("data set in --paths", name.replace("-", "_"), names)
        paths = {names[name.replace("-", "_")]: path for name, path in paths.items()}
        features = any(figure["kind"] == "features" for figure in study.figures)
        planned = []
        for cell in cells:
            sources = named_sources(cell.settings)
            found = cell.settings | {key: paths.get(name, name) for key, name in sources.items()}
            stage = plan_cell(found, store.resolve(), features=features)
            planned.append((cell, stage))
        return cls(study, folder.resolve(), planned)

    def work(self) -> dict[Path, Stage]:
        return unfinished(stage for _, stage in self.cells)

    def summary(self) -> str:
        done = sum(stage.done for _, stage in self.cells)
        kinds = Counter(stage.kind for stage in self.work().values())
        left = ", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "nothing"
        return f"{self.study.title}: {done} of {len(self.cells)} cells are done. To run: {left}."

    def listing(self) -> str:
        """Each stage that is left, under the first cell that needs it."""
        lines, seen = [], set[Path]()
        for cell, result in self.cells:
            if new := [folder for folder in unfinished([result]) if folder not in seen]:
                lines += [str(cell), *(f"  {folder.name}" for folder in new)]
                seen.update(new)
        return "\n".join([*lines, self.summary()])

    def check(self, *, data: bool) -> None:
        if work := self.work():
            from plainsight.studies.checks import check_data, check_flags

            check_flags(cell for cell, _ in self.cells)
            if data:
                check_data(work.values())

    def run(self, workers: int | None, slurm: Mapping[str, Any] | None) -> list[str]:
        """Returns a line for each cell that failed."""
        self._write_manifest()
        if not (work := self.work()):
            return []
        from plainsight.studies.workers import LocalWorkers, SlurmWorkers

        group = os.environ.get("WANDB_RUN_GROUP", self.study.title)
        pool = (
            LocalWorkers(group, workers)
            if slurm is None
            else SlurmWorkers(group, self.folder / "slurm", slurm)
        )
        with closing(pool):
            failures = _run_in_order(work, pool)
        return [
            f"{cell}: {failures[folder]}"
            for cell, result in self.cells
            for folder in unfinished([result])
            if folder in failures
        ]

    def _write_manifest(self) -> None:
        cells = [
            {
                "name": str(cell),
                "labels": cell.labels,
                "facts": _facts(cell.settings),
                "run": os.path.relpath(stage.folder, self.folder),
            }
            for cell, stage in self.cells
        ]
        about = {name: getattr(self.study, name) for name in ("title", "note", "figures")}
        write_json(
            self.folder / MANIFEST_FILE, {"version": FORMAT_VERSION, **about, "cells": cells}
        )


def _facts(settings: Mapping[str, Any]) -> dict[str, Any]:
    facts = {key: settings[key] for key in DEFAULTS if key != "count" and "_class" not in key}
    fixed_by_paper = ("source_class", "target_class", "epsilon", "owners")
    return facts | {
        "dataset": Path(settings["dataset"]).name,
        "rate": None if settings["count"] else settings["rate"],
        "paper_settings": all(settings[key] == DEFAULTS[key] for key in fixed_by_paper),
    }


def _run_in_order(work: dict[Path, Stage], pool: "LocalWorkers | SlurmWorkers") -> dict[Path, str]:
    """Returns why each failed stage failed. What needs a failed stage never becomes ready."""
    needs = {at: [each.folder for each in work[at].needs if each.folder in work] for at in work}
    order = TopologicalSorter(needs)
    order.prepare()
    running: dict[Path, Job] = {}
    failures, shown = {}, ""
    with tqdm(total=len(work), unit="stage", disable=None, smoothing=0) as bar:
        while (ready := order.get_ready()) or running:
            running.update(zip(ready, pool.start([work[at] for at in ready]), strict=True))
            time.sleep(pool.poll_seconds)
            activity = ", ".join(f"{name[:-13]} {at}" for name, at in pool.activity.copy().items())
            if activity != shown:
                bar.set_postfix_str(shown := activity)
            for folder in [at for at, job in running.items() if job.done()]:
                if failure := _failure(running.pop(folder)):
                    failures[folder] = failure
                else:
                    order.done(folder)
                bar.update()
                bar.write(f"{folder.name}: {f'failed: {failure}' if failure else 'done'}")
    return failures


def _failure(job: "Job") -> str | None:
    try:
        return job.result()
    except (RuntimeError, OSError, PlainsightError) as error:  # Such as a job that ran out of time.
        log = f" (see {job.paths.stderr})" if hasattr(job, "paths") else ""
        return f"{str(error).strip().splitlines()[0]}{log}"
