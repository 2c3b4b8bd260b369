"""The paper's three stages and the keyed audit on small networks, as child runs."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.wrappers import LabelsOnly
from plainsight.audit.verdict import Verdict, audit_in_memory
from plainsight.cores import usable_cores
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import halves
from plainsight.marks.key import Key
from plainsight.studies.runs import fit_in_child, flags

PAPER_CLASSES, PAPER_RATE, PAPER_COUNT = (3, 2), 0.001, 25
KEYED_COUNT = 250

Metrics = dict[str, Any]


@dataclass(frozen=True)
class Demonstration:
    """Each run's folder is `out / name`."""

    source: str
    out: Path
    epochs: int

    def fit(self, name: str, config: str, settings: dict[str, Any]) -> Metrics:
        """One run, on half of the cores, so that two go side by side."""
        threads = int(os.environ.get("OMP_NUM_THREADS") or max(1, usable_cores() // 2))
        with tqdm(desc=f"{name:<8}", unit="epoch", mininterval=1, leave=False) as bar:

            def show(done: int, most: int) -> None:
                bar.total = most
                bar.update(done - bar.n)

            arguments = flags(config, {"data.source": self.source} | settings)
            return fit_in_child(arguments, self.out / name, threads=threads, progress=show)

    def shadow(self) -> Metrics:
        # An owner does not know the suspect's seed.
        return self.fit(
            "shadow", "shadow", {"trainer.max_epochs": self.epochs, "seed_everything": 1}
        )

    def clean_target(self) -> Metrics:
        return self.fit("clean", "target", {"trainer.max_epochs": self.epochs})

    def marked_target(self, name: str, mark: str) -> Metrics:
        """The clean run again, with the Mark that the run called `mark` made."""
        settings = {"data.marks": self.out / mark, "model.clean_run": self.out / "clean"}
        return self.fit(name, "target", {"trainer.max_epochs": self.epochs, **settings})

    def paper_method(self) -> Metrics:
        """The trigger, and a target that is trained on it. It needs the shadow and clean runs."""
        settings, clean, own = self._owner()
        # The paper's 0.1%. Of a small set that is next to none, so there: its 25, if they fit.
        count = max(round(PAPER_RATE * clean), min(PAPER_COUNT, own // 10), 1)
        self.fit("trigger", "trigger", settings | {"model.count": min(count, own)})
        return self.marked_target("marked", "trigger")

    def keyed_method(self) -> dict[str, Verdict]:
        """One key's audits of a target that is trained on its marks, and of the clean run."""
        settings, _, own = self._owner()
        self.fit("keyed", "keyed", settings | {"model.count": min(KEYED_COUNT, -(-own // 2))})
        self.marked_target("keyed_marked", "keyed")
        key, runs = Key.load(self.out / "keyed"), {"marked": "keyed_marked", "clean": "clean"}
        return {
            role: audit_in_memory(key, LabelsOnly(open_suspect(str(self.out / run))))
            for role, run in runs.items()
        }

    def _owner(self) -> tuple[dict[str, Any], int, int]:
        """A method's settings, the size of the clean half, and the owner's share of it."""
        source = load_source(self.source)
        source_class, target_class = PAPER_CLASSES if len(source.classes) > 3 else (1, 0)
        clean = source.train.labels[halves(source.train.labels)[1]]
        settings = {"model.source_class": source_class, "model.target_class": target_class}
        own = int((clean == source.class_index(target_class)).sum())
        return {"model.shadow": self.out / "shadow", **settings}, len(clean), own


def side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    with ThreadPoolExecutor(2) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
