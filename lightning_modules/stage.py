"""What classifiers and methods have in common."""

from abc import ABC, abstractmethod
from pathlib import Path
from reprlib import repr as shortened

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from plainsight.datamodules.batches import Batch
from plainsight.datamodules.datamodule import ImageData, run_seed
from plainsight.errors import PlainsightError
from plainsight.marks.mark import Mark
from plainsight.networks import Checkpoint, Network, load_checkpoint, to_inputs


class Stage(LightningModule, ABC):
    """A shadow classifier, a method or a target classifier."""

    @property
    def data(self) -> ImageData:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def folder(self) -> Path:
        """Where this run writes."""
        return Path(self.trainer.default_root_dir)

    @abstractmethod
    def measured_networks(self) -> dict[str, Network]:
        """The "marked" and the "clean" model, or whichever of them this run has, its own first."""

    @abstractmethod
    def measured_marks(self) -> list[Mark]: ...

    @property
    def secret(self) -> bool:
        """Whether the module's own state must stay out of checkpoints."""
        return False

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no random state, so each epoch starts its own: a resume is then exact.
        entropy = np.random.SeedSequence([run_seed(), self.current_epoch, self.global_rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def labels_given(self, pixels: Tensor) -> dict[str, Tensor]:
        """What each measured network calls some test images, which are at most resized for it."""
        inputs = to_inputs(pixels)
        if inputs.shape[2:] != self.data.input_size:
            inputs = torch.nn.functional.interpolate(
                inputs, self.data.input_size, mode="bicubic", antialias=True
            ).clamp(0, 1)
        return {
            role: network(inputs).argmax(1) for role, network in self.measured_networks().items()
        }

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        return self.labels_given(batch[0])

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        return self.validation_step(batch, batch_idx)

    def predict_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """Rows of the true and the predicted label."""
        given = list(self.labels_given(batch[0]).values())
        if not given:
            raise PlainsightError("there is no network to predict with: pass --model.shadow")
        return torch.stack([batch[1], given[0]], dim=1)

    def load_frozen(self, path: str) -> Checkpoint:
        """Another run's classifier, on this device.

        A Checkpoint is no nn.Module, so `train()`, DDP and `state_dict()` never reach its network.
        """
        checkpoint = load_checkpoint(path)
        if checkpoint.classes != self.data.source.classes:
            raise PlainsightError(
                f"the checkpoint {path} does not fit the data: its classes are "
                f"{shortened(checkpoint.classes)}, and the data's "
                f"{shortened(self.data.source.classes)}. Pass its run's --data.source"
            )
        if checkpoint.image_size != self.data.input_size:
            raise PlainsightError(
                f"the checkpoint {path} does not fit the data: it takes images of "
                f"{checkpoint.image_size} pixels, and the data has {self.data.input_size}"
            )
        checkpoint.network.to(self.trainer.strategy.root_device)
        return checkpoint
