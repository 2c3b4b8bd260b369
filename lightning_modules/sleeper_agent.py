"""Sleeper Agent (Souri et al., 2022)."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import MultiStepLR

from plainsight.arrays import Integers
from plainsight.datamodules.source import Images
from plainsight.errors import PlainsightError
from plainsight.lightning_modules import gradient_matching
from plainsight.lightning_modules.method import Method
from plainsight.lightning_modules.surrogate import trained_like_shadow
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Patch
from plainsight.networks import Network, to_inputs

PATCH_CELLS = 4  # The patch is this many random colours a side.
SHIFT = 4


class SleeperAgent(Method):
    """Changes target images so that learning them also teaches "source + patch = target".

    The patch goes on queries alone, never on the marked images. An epoch is the steps between
    two trainings of the surrogate, which begins as the shadow.

    Args:
        steps: Steps of Adam on the sign of the gradient.
        lr: The step size for pixels in [0, 1]. It falls tenfold at 3/8, 5/8 and 7/8 of the steps.
        retrain_every: After this many steps, train a new surrogate with the changes so far.
        retrain_epochs: For how long. By default, as long as the shadow was trained.
        patch_size: The patch's side, in pixels.
        augment: Make the changes work when shifted by up to 4 pixels, and when mirrored.
    """

    name = "sleeper-agent"

    def __init__(
        self,
        steps: int = 250,
        lr: float = 0.025,
        retrain_every: int = 50,
        retrain_epochs: int | None = None,
        patch_size: int = 8,
        augment: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if min(steps, retrain_every, patch_size) < 1 or (retrain_epochs or 1) < 1:
            raise PlainsightError("steps, retrain_every, retrain_epochs and patch_size start at 1")
        if lr <= 0:
            raise PlainsightError(f"lr is above 0, not {lr}")
        self.steps, self.lr, self.patch_size, self.augment = steps, lr, patch_size, augment
        self.retrain_every, self.retrain_epochs = retrain_every, retrain_epochs
        self.automatic_optimization = False

    def prepare(self) -> None:
        if self.patch_size > min(self.data.source.image_size):
            raise PlainsightError(f"a patch_size of {self.patch_size} is larger than the images")
        # Saturated colours, as the authors' are. A paler patch barely moves the wanted gradient.
        colours = 255 * self.rng.integers(2, size=(PATCH_CELLS, PATCH_CELLS, 3))
        cells = np.arange(self.patch_size) * PATCH_CELLS // self.patch_size
        self.patch = Patch(colours[cells][:, cells].astype(np.float32))
        sources = self.shadow_images(self.source_class).pixels
        labels = np.full(len(sources), self.target_class)
        self.patched_sources = Images(self.patch.apply(sources, self.rng), labels)

        self.indices = self._largest_gradients(self.own_indices())
        originals = torch.from_numpy(self.data.source.train.pixels[self.indices]) / 255
        self.originals = nn.Buffer(originals)
        start = self.rng.standard_normal(originals.shape, np.float32) * self.epsilon
        self.changes = nn.Parameter(torch.from_numpy(start))
        self._project()

    def _largest_gradients(self, indices: Integers) -> Integers:
        norms = [
            gradient_matching.gradient_norms(self.shadow.network, inputs, labels)
            for inputs, labels in self._in_order(self.data.source.train[indices])
        ]
        return np.sort(indices[torch.cat(norms).topk(self.count).indices.cpu().numpy()])

    def _in_order(self, images: Images) -> Iterator[tuple[Tensor, Tensor]]:
        for pixels, labels in self.data.batches(images, shuffle=False):
            yield to_inputs(pixels), labels

    def train_dataloader(self) -> range:
        return range(min(self.retrain_every, self.steps))

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam([self.changes], self.lr, fused=True)
        drops = [math.ceil(self.steps * eighths / 8) for eighths in (3, 5, 7)]
        return [optimizer], [MultiStepLR(optimizer, drops)]

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        surrogate = self._retrained() if self.global_step else copy.deepcopy(self.shadow.network)
        surrogate.eval().requires_grad_()
        with self.trainer.precision_plugin.forward_context():
            wanted = self._in_order(self.patched_sources)
            # As a tuple, the surrogate is out of reach of `train()` and of checkpoints.
            self.goal = surrogate, gradient_matching.gradient_direction(surrogate, wanted)

    def training_step(self, batch: int, batch_idx: int) -> None:
        surrogate, direction = self.goal
        images = (self.originals + self.changes).detach()
        batches = images.tensor_split(math.ceil(len(images) / self.data.batch_size))
        gradients: list[Tensor] = []
        total = torch.zeros((), device=self.device)
        for marked in batches:  # Each batch is matched by itself, as in the authors' code.
            marked.requires_grad_()
            moved = gradient_matching.shift_and_flip(marked, SHIFT) if self.augment else marked
            labels = torch.full((len(marked),), self.target_class, device=self.device)
            loss = gradient_matching.mismatch(
                surrogate, moved.permute(0, 3, 1, 2), labels, direction
            )
            gradients += torch.autograd.grad(loss, marked)
            total += loss.detach()
        self.log("mismatch", total / len(batches), prog_bar=True)
        self.changes.grad = torch.cat(gradients).sign()
        self.optimizers().step()  # type: ignore[union-attr]
        self.lr_schedulers().step()  # type: ignore[union-attr]
        self._project()
        if self.global_step >= self.steps:
            self.trainer.should_stop = True

    @torch.no_grad()
    def _project(self) -> None:
        self.changes.clamp_(-self.epsilon, self.epsilon).clamp_(-self.originals, 1 - self.originals)

    def _retrained(self) -> Network:
        """A new network, trained as the shadow was, on the shadow half and the marked images."""
        shadow = self.shadow_images()
        marked = self.data.source.train.pixels[self.indices] + self.make_mark().changes
        images = Images(
            np.concatenate([shadow.pixels, marked.astype(np.uint8)]),
            np.concatenate([shadow.labels, np.full(len(marked), self.target_class)]),
        )
        return trained_like_shadow(self, images, len(self.shadow.classes), self.retrain_epochs)

    def make_mark(self) -> Mark:
        return self.build_mark(self.indices, self.changes.detach().cpu().numpy() * 255, self.patch)
