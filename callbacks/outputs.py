"""The Mark, its pictures, the training loss and the predictions."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import WandbLogger
from torch import Tensor

from plainsight.arrays import Pixels
from plainsight.files import atomic_path
from plainsight.lightning_modules.method import Method
from plainsight.marks.mark import MARK_FILE, Mark
from plainsight.marks.stamps import Additive

PICTURED_IMAGES = 8


class SaveMark(Callback):
    def on_fit_end(self, trainer: Trainer, stage: Any) -> None:
        if isinstance(stage, Method):
            mark = stage.mark
            if trainer.is_global_zero:
                mark.save(stage.folder / MARK_FILE)


class SavePictures(Callback):
    """Each Mark's stamp, and some of its images before and after. Never a secret Mark's."""

    def on_fit_end(self, trainer: Trainer, stage: Any) -> None:
        for number, mark in enumerate(stage.measured_marks()):
            if mark.secret or not trainer.is_global_zero:
                continue
            for name, pixels in _pictures(mark, stage.data.source.train.pixels).items():
                scale = max(1, 256 // len(pixels))
                picture = Image.fromarray(pixels.repeat(scale, axis=0).repeat(scale, axis=1))
                with atomic_path(stage.folder / "pictures" / f"{name}-{number}.png") as partial:
                    picture.save(partial, "PNG")
                for logger in trainer.loggers:
                    if isinstance(logger, WandbLogger):
                        logger.log_image(f"{name}-{number}", [picture], trainer.global_step)


def _pictures(mark: Mark, pixels: Pixels) -> dict[str, Pixels]:
    before, after = mark.before_and_after(pixels, PICTURED_IMAGES)
    pictures = {"marked": np.vstack([np.hstack(list(row)) for row in (before, after)])}
    stamp = mark.stamp
    if isinstance(stamp, Additive):  # Stretched over the whole range, to be seen.
        stamp = Additive(stamp.pattern, 127 / max(float(np.abs(stamp.pattern).max()), 1e-6))
    if stamp is not None:
        pictures["trigger"] = stamp.apply(np.full_like(before[:1], 128))[0]
    return pictures


class LogLoss(Callback):
    """The first rank's mean loss, once an epoch, so that no step waits for the device."""

    def on_train_epoch_start(self, trainer: Trainer, stage: Any) -> None:
        self.losses: list[Tensor] = []

    def on_train_batch_end(self, trainer: Trainer, stage: Any, outputs: Any, *_: Any) -> None:
        if outputs and "loss" in outputs:
            self.losses.append(outputs["loss"])

    def on_train_epoch_end(self, trainer: Trainer, stage: Any) -> None:
        if self.losses and not stage.secret:
            loss = torch.stack(self.losses).mean() * trainer.accumulate_grad_batches
            stage.log("loss", loss, prog_bar=True, rank_zero_only=True)


class SavePredictions(Callback):
    """predictions.csv: the true and the predicted class number of each test image, in order."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def on_predict_start(self, trainer: Trainer, stage: Any) -> None:
        self.rows: list[tuple[int, int, int]] = []

    def on_predict_batch_end(
        self, trainer: Trainer, stage: Any, outputs: Any, batch: Any, batch_idx: int, *_: Any
    ) -> None:
        first = batch_idx * stage.data.batch_size + trainer.global_rank
        for offset, (label, predicted) in enumerate(outputs.tolist()):
            self.rows.append((first + offset * trainer.world_size, label, predicted))

    def on_predict_end(self, trainer: Trainer, stage: Any) -> None:
        shares = [trainer.strategy.broadcast(self.rows, rank) for rank in range(trainer.world_size)]
        if trainer.is_global_zero:
            path = self.folder / "predictions.csv"
            with atomic_path(path) as partial, partial.open("w", newline="") as file:
                rows = sorted(row for share in shares for row in share)
                csv.writer(file).writerows([("image", "label", "predicted"), *rows])
            print(f"Wrote {path}")
