"""Narcissus (Zeng et al., 2023)."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from plainsight.datamodules.batches import Batch, Batches
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import Images
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.method import Method
from plainsight.lightning_modules.recipe import Recipe
from plainsight.lightning_modules.surrogate import train_surrogate, trained_like_shadow
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Additive
from plainsight.networks import Network
from plainsight.resizing import resized


class Narcissus(Method):
    """One trigger that makes images of the target class look more like that class.

    It needs no source class: queries come from all the other classes.

    Args:
        lr: RAdam's step size, for pixels in [0, 1].
        other_data: A source of unrelated images. The surrogate then learns these and the target
            class, as the authors' does. Without it the surrogate is the shadow, and the trigger
            sways clean models more.
        tuning_epochs: The surrogate is tuned this long on the owner's target images.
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
        other_data: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if min(lr, tuning_epochs, tuning_lr, amplification) < 0:
            raise PlainsightError("Narcissus's settings cannot be negative")
        self.lr, self.amplification, self.other_data = lr, amplification, other_data
        self.tuning_epochs, self.tuning_lr = tuning_epochs, tuning_lr
        self.recipe = Recipe()

    def prepare(self) -> None:
        own = self.own_indices()
        self.indices, self.targets = self.choose(own), self.data.source.train[own]
        self.trigger = nn.Parameter(torch.zeros(*self.data.source.image_size, 3))

    @cached_property
    def surrogate(self) -> Network:
        if self.other_data is None:
            network, classes = copy.deepcopy(self.shadow.network), len(self.shadow.classes)
        else:
            images = self._among_other_data(self.other_data)
            classes = int(images.labels.max()) + 1
            network = trained_like_shadow(self, images, classes)
        # In eval mode: batch statistics of one class would erase what the class shares.
        optimizer = torch.optim.RAdam(network.eval().requires_grad_().parameters(), self.tuning_lr)
        batches = self.train_dataloader()
        train_surrogate(self, network, classes, self.recipe, batches, self.tuning_epochs, optimizer)
        return network.requires_grad_(False)

    def _among_other_data(self, source: str) -> Images:
        """The target images, and as many others as the shadow learned from."""
        size = self.data.source.image_size
        train = load_source(source, min(size)).train
        other = train[np.sort(self.rng.permutation(len(train))[: len(self.data.parts["shadow"])])]
        return Images(
            np.concatenate([self.targets.pixels, resized(other.pixels, size)]),
            # The target class keeps its number, and the others make room.
            np.concatenate(
                [self.targets.labels, other.labels + (other.labels >= self.target_class)]
            ),
        )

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
