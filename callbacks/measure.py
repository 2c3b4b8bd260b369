"""Accuracy, ASR and CAD, written to the loggers and to metrics.json."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from plainsight.callbacks.metrics import HitRate
from plainsight.callbacks.paper_test import paper_threshold
from plainsight.datamodules.batches import Batch
from plainsight.datamodules.source import Source
from plainsight.files import write_json
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Stamp

FORMAT_VERSION = 1
METRICS_FILE = "metrics.json"


class Measure(Callback):
    """During `fit` it logs accuracy. `validate` and `test` measure everything.

    ASR is measured only where the run has a clean model, because alone it means nothing.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.results: dict[str, Any] = {}

    def on_validation_start(self, trainer: Trainer, stage: Any) -> None:
        self.rates: dict[tuple[Any, ...], HitRate] = defaultdict(lambda: HitRate().to(stage.device))
        self.networks = stage.measured_networks()
        self.marks: list[Mark] = [] if trainer.state.fn == "fit" else stage.measured_marks()

    def on_validation_batch_end(
        self, trainer: Trainer, stage: Any, outputs: Any, batch: Batch, batch_idx: int, *_: Any
    ) -> None:
        pixels, labels = batch
        for role, predicted in outputs.items():
            self.rates[role, "accuracy"].update(predicted == labels)
        for number, mark in enumerate(self.marks):
            if mark.stamp is None or "clean" not in self.networks:
                continue
            others = labels != mark.target_class  # Target images would be hits without a stamp.
            source = labels[others] == mark.source_class if mark.source_class is not None else ...
            place = (batch_idx, trainer.global_rank, trainer.world_size)
            answers = {"_unstamped": {role: given[others] for role, given in outputs.items()}}
            answers[""] = self._ask(stage, _stamped(mark.stamp, pixels, *place)[others])
            plain = mark.stamp.unamplified()
            answers["_x1"] = (
                answers[""]
                if plain is mark.stamp
                else self._ask(stage, _stamped(plain, pixels, *place)[others])
            )
            for suffix, by_role in answers.items():
                for role, predicted in by_role.items():
                    hits = predicted == mark.target_class
                    self.rates[number, role, f"asr{suffix}"].update(hits[source])
                    self.rates[number, role, f"asr_others{suffix}"].update(hits)

    def on_validation_end(self, trainer: Trainer, stage: Any) -> None:
        results = self._summarise(stage)
        headline = {name: value for name, value in results.items() if isinstance(value, float)}
        trainer.callback_metrics.update({k: torch.tensor(v) for k, v in headline.items()})
        if not trainer.sanity_checking:
            for logger in trainer.loggers:
                logger.log_metrics(headline, trainer.global_step)
                logger.save()
        if trainer.state.fn != "fit":
            self.write(trainer, results)

    def on_test_start(self, trainer: Trainer, stage: Any) -> None:
        self.on_validation_start(trainer, stage)

    def on_test_batch_end(self, *arguments: Any, **keywords: Any) -> None:
        self.on_validation_batch_end(*arguments, **keywords)

    def on_test_end(self, trainer: Trainer, stage: Any) -> None:
        self.on_validation_end(trainer, stage)

    def write(self, trainer: Trainer, results: dict[str, Any]) -> None:
        self.results = {"version": FORMAT_VERSION, "world_size": trainer.world_size} | results
        if trainer.is_global_zero:
            write_json(self.folder / METRICS_FILE, self.results)

    def _ask(self, stage: Any, pixels: Tensor) -> dict[str, Tensor]:
        with stage.trainer.precision_plugin.val_step_context():
            return stage.labels_given(pixels)

    def _summarise(self, stage: Any) -> dict[str, Any]:
        rates = {key: rate.result() for key, rate in self.rates.items()}
        results: dict[str, Any] = {}
        roles = list(self.networks)
        if roles:
            results["accuracy"], results["test_images"] = rates[roles[0], "accuracy"]
        if len(roles) == 2:
            results["clean_accuracy"] = rates["clean", "accuracy"][0]
            results["cad"] = results["accuracy"] - results["clean_accuracy"]
        threshold = paper_threshold(len(stage.data.source.classes))
        results["marks"] = []
        for number, mark in enumerate(self.marks):
            entry = _describe(mark, stage.data.source)
            if (number, "clean", "asr") in rates:
                entry["source_images"] = rates[number, "clean", "asr"][1]
                entry["other_images"] = rates[number, "clean", "asr_others"][1]
                entry["paper_threshold"] = threshold
                for role in roles:
                    own = {
                        key[2]: rate[0] for key, rate in rates.items() if key[:2] == (number, role)
                    }
                    passed = (own["asr"] or 0) > threshold
                    entry[role] = dict(sorted(own.items())) | {"passes_paper_test": passed}
            results["marks"].append(entry)
        # The first Mark's figures are the run's headline.
        for role, prefix in [("marked", ""), ("clean", "clean_")]:
            figures = results["marks"][0].get(role, {}) if self.marks else {}
            results |= {prefix + name: figure for name, figure in figures.items()}
        return results


def _stamped(stamp: Stamp, pixels: Tensor, batch_idx: int, rank: int, world_size: int) -> Tensor:
    """Stamp a rank's share in its places within the whole batch, so that a patch's random place
    does not depend on the number of ranks."""
    whole = pixels.cpu().numpy().repeat(world_size, axis=0)
    stamped = stamp.apply(whole, np.random.default_rng(batch_idx))[rank::world_size]
    return torch.from_numpy(stamped).to(pixels.device)


def _describe(mark: Mark, source: Source) -> dict[str, Any]:
    entry: dict[str, Any] = {"method": mark.method, "marked_images": len(mark.indices)}
    entry |= {"source_class": mark.source_class, "target_class": mark.target_class}
    entry["source_name"] = None if mark.source_class is None else source.classes[mark.source_class]
    entry["target_name"] = source.classes[mark.target_class]
    errors = np.square(np.subtract(*mark.before_and_after(source.train.pixels), dtype=np.float32))
    # A secret Mark's exact PSNR would tell its candidates apart, so it is rounded.
    psnr = 10 * np.log10(255**2 / errors.mean()) if errors.any() else None
    return entry | {"psnr": psnr and round(float(psnr), 0 if mark.secret else 2)}
