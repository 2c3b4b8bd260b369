"""The paper's method: Algorithm 1."""

import math
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torchmetrics import SumMetric

from plainsight.datamodules.batches import Batch, Batches
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.method import Method
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Additive
from plainsight.networks import to_inputs

MIN_STEPS_BETWEEN_CHECKS = 20


class TriggerModule(Method):
    """One trigger, within epsilon, under which the shadow calls source images the target class.

    It is then added to a few images of the target class, which keep their labels.

    Args:
        optimizer: adam steps on each batch. gd is the paper's: one plain step on all images.
        lr: The step size. By default epsilon / 4 for adam, and 0.05 for gd.
        tolerance: Stop once the loss falls by less than this share of its first value in an
            epoch (or in 20 steps, if that is longer). With 0, only a zero gradient stops it.
        amplification: How many times the trigger is added to a query.
    """

    name = "trigger"
    distributed = True

    def __init__(
        self,
        optimizer: Literal["adam", "gd"] = "adam",
        lr: float | None = None,
        tolerance: float = 0.01,
        amplification: float = 3.0,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if min(lr or 0, tolerance, amplification) < 0:
            raise PlainsightError("lr, tolerance and amplification cannot be negative")
        self.full_batch, self.lr = optimizer == "gd", lr
        self.tolerance, self.amplification = tolerance, amplification

    def prepare(self) -> None:
        self.indices = self.choose(self.own_indices())
        self.sources = self.shadow_images(self.source_class)
        self.batch_count = math.ceil(len(self.sources) / self.data.batch_size)
        if self.full_batch:  # Summed over batches, so that memory does not grow with the class.
            self.trainer.accumulate_grad_batches = self.batch_count
        self.trigger = nn.Parameter(torch.zeros(*self.data.source.image_size, 3))
        self.epoch_loss = SumMetric(nan_strategy="disable")
        self.losses: list[float] = []

    def train_dataloader(self) -> Batches:
        return self.data.batches(self.sources)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.full_batch:
            return torch.optim.SGD([self.trigger], self.lr or 0.05)
        return torch.optim.Adam([self.trigger], self.lr or self.epsilon / 4)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        pixels, labels = batch
        inputs = (to_inputs(pixels) + self.trigger.permute(2, 0, 1)).clamp(0, 1)
        targets = torch.full_like(labels, self.target_class)
        share = cross_entropy(self.shadow.network(inputs), targets, reduction="sum")
        share = share / len(self.sources)
        self.epoch_loss.update(share.detach())
        # Lightning averages over ranks and batches. This undoes it, so that every image weighs
        # the same, however unevenly they were dealt.
        return share * self.trainer.world_size * self.batch_count

    def optimizer_step(self, *arguments: Any, **keywords: Any) -> None:
        super().optimizer_step(*arguments, **keywords)
        with torch.no_grad():
            self.trigger.clamp_(-self.epsilon, self.epsilon)

    def on_train_epoch_end(self) -> None:
        self.losses.append(float(self.epoch_loss.compute()))
        self.epoch_loss.reset()
        if self._converged():
            self.trainer.should_stop = True

    def _converged(self) -> bool:
        if self.trigger.grad is not None and not self.trigger.grad.any():
            return True
        steps_per_epoch = 1 if self.full_batch else self.batch_count
        back = math.ceil(MIN_STEPS_BETWEEN_CHECKS / steps_per_epoch)
        if not self.tolerance or len(self.losses) <= back:
            return False
        return self.losses[-1 - back] - self.losses[-1] < self.tolerance * self.losses[0]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["losses"] = self.losses

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        trigger = checkpoint["state_dict"].get("trigger")
        if trigger is None or trigger.shape != self.trigger.shape:
            raise PlainsightError(f"{self.trainer.ckpt_path} holds no trigger for this data")
        self.losses = checkpoint["losses"]

    def make_mark(self) -> Mark:
        levels = self.trigger.detach().cpu().numpy() * 255
        return self.build_mark(self.indices, levels, Additive(levels, self.amplification))
