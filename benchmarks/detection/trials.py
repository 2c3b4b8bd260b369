"""Owners mark files, a suspect trains on those files, and the owners audit its checkpoint."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from PIL import Image

from benchmarks.detection.cases import SUSPECT, Case, Marks
from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.wrappers import LabelsOnly, Noisy
from plainsight.audit.verdict import Verdict
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import halves
from plainsight.files import write_json
from plainsight.marks.mark import MARK_FILE, Mark
from plainsight.owner import audit, mark
from plainsight.studies.runs import fit_in_child, flags

FIRST_SEED = 100
SHADOW_SEED = 99


@dataclass(frozen=True)
class Trials:
    """Every step keeps its result under `out`, so a killed benchmark resumes."""

    out: Path
    paths: dict[str, str]
    threads: int | None = None

    def once(self, name: str, work: Callable[[], Any]) -> Any:
        path = self.out / "results" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_json(path, work())
            return json.loads(path.read_bytes())

    def fit(self, name: str, config: str, source: str, settings: dict[str, Any]) -> dict[str, Any]:
        arguments = flags(config, {"data.source": self.paths[source]} | settings)
        folder, quiet = self.out / "runs" / name, {"WANDB_MODE": "disabled"}
        return self.once(
            f"fit-{name}",
            lambda: fit_in_child(arguments, folder, threads=self.threads, environment=quiet),
        )

    def shadow(self, source: str) -> Path:
        self.fit(f"shadow-{source}", "shadow", source, {"seed_everything": SHADOW_SEED})
        return self.out / "runs" / f"shadow-{source}"

    def originals(self, marks: Marks, label: int) -> Path:
        """An owner's folder: their class of the clean half or, for photos, of the whole set."""
        folder = self.out / "originals" / marks.data / str(label)

        def export() -> None:
            train, photos = load_source(self.paths[marks.source]).train, marks.strength is None
            indices = (
                np.arange(len(train)) if photos else halves(train.labels, 0, marks.fraction)[1]
            )
            folder.mkdir(parents=True, exist_ok=True)
            for index in indices[train.labels[indices] == label]:
                path = folder / f"{index}.{'jpg' if photos else 'png'}"
                Image.fromarray(train.pixels[index]).save(path, quality=95)

        self.once(f"originals-{marks.data}-{label}", export)
        return folder

    def owner(self, marks: Marks, number: int) -> tuple[Path, float]:
        """The folder with an owner's key and their saved files as a Mark, and the files' PSNR."""
        folder = self.out / "owners" / f"{marks.name}-{number}"

        def publish() -> float:
            source = load_source(self.paths[marks.source])
            label = number % 10 * (len(source.classes) // 10)
            shadow = str(self.shadow(marks.source)) if marks.shadow is True else marks.shadow
            done = mark(
                self.originals(marks, label),
                key=folder / "owner.key",
                out=folder / "published",
                label=source.classes[label],
                count=marks.count,
                strength=marks.strength,
                shadow=shadow or None,
            )
            indices = np.array([int(each.destination.stem) for each in done.marked])
            saved = np.stack([np.asarray(Image.open(each.destination)) for each in done.marked])
            changes = saved.astype(np.int16) - source.train.pixels[indices]
            labels = source.train.labels[indices]
            made = Mark("keyed", indices, changes, labels, None, label, 1, source.fingerprint, None)
            made.save(folder / MARK_FILE)
            return float(np.mean([each.psnr for each in done.marked if each.psnr] or [0]))

        return folder, self.once(f"owner-{folder.name}", publish)

    def train(self, name: str, case: Case, run: int, owners: list[Path]) -> float:
        """Returns the accuracy."""
        settings = SUSPECT | case.training | {"data.marks": owners}
        settings |= {"trainer.max_epochs": case.epochs, "seed_everything": FIRST_SEED + run}
        return self.fit(f"{name}-{run}", "target", case.marks.source, settings)["accuracy"]

    def measure(self, name: str, case: Case) -> dict[str, list[float]]:
        found: dict[str, list[float]] = {"p_values": [], "psnr": [], "accuracy": []}
        trained = case.runs_of or name
        for run in range(case.keys // case.owners):
            numbers = range(run * case.owners, (run + 1) * case.owners)
            folders, psnr = zip(*(self.owner(case.marks, n) for n in numbers), strict=True)
            found["psnr"] += psnr
            found["accuracy"].append(self.train(trained, case, run, list(folders)))
            for number, folder in zip(numbers, folders, strict=True):
                found["p_values"].append(
                    self._audit(f"{name}-{number}", case, folder, f"{trained}-{run}")
                )
        return found

    def _audit(self, name: str, case: Case, owner: Path, run: str) -> float:
        def ask() -> float:
            model = open_suspect(str(self.out / "runs" / run))
            suspect = Noisy(model, case.noise, seed=0) if case.noise else LabelsOnly(model)
            out = self.out / "audits" / name
            verdict = audit(key=owner, suspect=suspect, out=out, queries=case.queries)
            assert isinstance(verdict, Verdict)
            return verdict.p_value

        return self.once(f"audit-{name}", ask)

    def accuracy_drops(self, seeds: int) -> list[float]:
        """CAD for one owner who marks 250 images: another class and seed each time."""
        case = Case()
        return [
            self.train("one-owner", case, run, [self.owner(case.marks, run)[0]])
            - self.train("clean", case, run, [])
            for run in range(seeds)
        ]
