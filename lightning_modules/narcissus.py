"""Narcissus (Zeng et al., 2023)."""

import copy
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from plainsight.datamodules.batches import Batch, Batches
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.method import Method
from plainsight.lightning_modules.recipe import Recipe
from plainsight.lightning_modules.surrogate import train_surrogate
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Additive
from plainsight.networks import Network


class Narcissus(Method):
    """One trigger that makes images of the target class look more like that class.

    It needs no source class: queries come from all the other classes.

    Args:
        lr: RAdam's step size, for pixels in [0, 1].
        tuning_epochs: The surrogate is the shadow, tuned this long on the owner's target images.
        tuning_lr: RAdam's step size for that tuning.
        amplification: How many times the trigger is added to a query.
    """

    name = "narcissus"

    def __init__(
        self,
        lr: float = 0.005,
        tuning_epochs: int = 5,
        tuning_lr: float = 0.001,
        amplification: float = 3.0,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if min(lr, tuning_epochs, tuning_lr, amplification) < 0:
            raise PlainsightError("Narcissus's settings cannot be negative")
        self.lr, self.amplification = lr, amplification
        self.tuning_epochs, self.tuning_lr = tuning_epochs, tuning_lr
        self.recipe = Recipe()

    def prepare(self) -> None:
        own = self.own_indices()
        self.indices, self.targets = self.choose(own), self.data.source.train[own]
        self.trigger = nn.Parameter(torch.zeros(*self.data.source.image_size, 3))

    @cached_property
    def surrogate(self) -> Network:
        # It stays in eval mode: batch statistics of one class would erase what the class shares.
        network = copy.deepcopy(self.shadow.network).requires_grad_()
        optimizer = torch.optim.RAdam(network.parameters(), self.tuning_lr)
        batches = self.train_dataloader()
        train_surrogate(self, network, self.recipe, batches, self.tuning_epochs, optimizer)
        return network.requires_grad_(False)

    def on_fit_start(self) -> None:
        _ = self.surrogate  # Tuned before any epoch seeds the generator, so a resume is exact.

    def train_dataloader(self) -> Batches:
        return self.data.batches(self.targets)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.RAdam([self.trigger], self.lr)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        inputs = (self.recipe.augment(batch[0]) + self.trigger.permute(2, 0, 1)).clamp(0, 1)
        return cross_entropy(self.surrogate(inputs), batch[1])

    def optimizer_step(self, *arguments: Any, **keywords: Any) -> None:
        super().optimizer_step(*arguments, **keywords)
        with torch.no_grad():
            self.trigger.clamp_(-self.epsilon, self.epsilon)

    def make_mark(self) -> Mark:
        levels = self.trigger.detach().cpu().numpy() * 255
        stamp = Additive(levels, self.amplification)
        return self.build_mark(self.indices, levels, stamp, source_class=None)
