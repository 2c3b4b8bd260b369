"""A checkpoint to resume from while a run lasts, and the final one only when it has ended."""

import math
import time
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint

from plainsight.files import atomic_path
from plainsight.networks.checkpoint import CHECKPOINT_FILE

RESUME_FILE = "last.ckpt"
SECONDS_BETWEEN_SAVES = 10


class SaveCheckpoints(Checkpoint):
    def __init__(self) -> None:
        self.saved_at = -math.inf

    def on_train_epoch_end(self, trainer: Trainer, stage: Any) -> None:
        # A run that resumed from its very last step would not know that it had stopped.
        ending = (
            trainer.should_stop
            or trainer.current_epoch + 1 == trainer.max_epochs
            or trainer.global_step == trainer.max_steps
        )
        due = time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES
        if trainer.strategy.broadcast(due and not ending):
            _save(trainer, stage, RESUME_FILE)
            self.saved_at = time.monotonic()

    def on_train_end(self, trainer: Trainer, stage: Any) -> None:
        _save(trainer, stage, CHECKPOINT_FILE)


def _save(trainer: Trainer, stage: Any, name: str) -> None:
    if stage.secret:
        return
    if trainer.is_global_zero:
        with atomic_path(stage.folder / name) as partial:
            trainer.save_checkpoint(partial, weights_only=False)
    else:  # Every rank must take part, though only the first one writes.
        trainer.save_checkpoint(stage.folder / name, weights_only=False)
