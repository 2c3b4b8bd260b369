"""How a classifier is trained: optimiser, schedule, augmentation and loss. It needs no Trainer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim.lr_scheduler import LambdaLR

from plainsight.datamodules.batches import Batch
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.augmentation import flip_half, in_groups, random_shift
from plainsight.networks import to_inputs

WARM_UP_SHARE = 0.25


@dataclass(frozen=True)
class Recipe:
    """How a classifier is trained.

    Args:
        optimizer: SGD with momentum 0.9, or AdamW.
        schedule: one_cycle rises for a quarter of the steps and falls to zero; cosine only falls.
        lr: The highest learning rate. By default 0.2 for SGD and 0.004 for AdamW.
        weight_decay: By default 0.0005 for SGD and 0.05 for AdamW.
        shift: Crop at random after padding by this many pixels.
        flip: Mirror half of the images.
        resized_crop: Use RandomResizedCrop in place of the shift, down to this share of the area.
        randaugment: RandAugment's magnitude, from 1 to 30. Its own default is 9.
        mixup: Mixup's alpha.
        cutmix: CutMix's alpha. With both, each batch gets one or the other.
        label_smoothing: As in torch's cross-entropy.
        drop_highest_loss: Leave this share of each batch, the highest losses, out of the step.
        dp_noise: Train by Opacus's DP-SGD with this noise multiplier, and with group norm.
        dp_clip: DP-SGD's bound on each image's gradient.
    """

    optimizer: Literal["sgd", "adamw"] = "sgd"
    schedule: Literal["one_cycle", "cosine"] = "one_cycle"
    lr: float | None = None
    weight_decay: float | None = None
    shift: int = 4
    flip: bool = True
    resized_crop: float = 0.0
    randaugment: int = 0
    mixup: float = 0.0
    cutmix: float = 0.0
    label_smoothing: float = 0.0
    drop_highest_loss: float = 0.0
    dp_noise: float = 0.0
    dp_clip: float = 1.0

    def __post_init__(self) -> None:
        most = {"resized_crop": 1, "label_smoothing": 1, "drop_highest_loss": 0.5}
        most |= {"randaugment": 30, "shift": 256}
        for name, value in vars(self).items():
            if isinstance(value, int | float) and not 0 <= value <= most.get(name, 1000):
                raise PlainsightError(f"{name} is from 0 to {most.get(name, 1000)}, not {value}")

    def build_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        lr, decay = (0.2, 5e-4) if self.optimizer == "sgd" else (4e-3, 0.05)
        lr = lr if self.lr is None else self.lr
        decay = decay if self.weight_decay is None else self.weight_decay
        if self.optimizer == "sgd":
            return torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=decay, fused=True)
        return torch.optim.AdamW(parameters, lr, weight_decay=decay, fused=True)

    def build_schedule(self, optimizer: torch.optim.Optimizer, steps: int) -> LambdaLR:
        """To be stepped after each of the `steps` batches."""

        def factor(step: int) -> float:
            done = min((step + 0.5) / max(steps, 1), 1)
            if self.schedule == "cosine":
                return (1 + math.cos(math.pi * done)) / 2
            return min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))

        return LambdaLR(optimizer, factor)

    def augment(self, pixels: Tensor) -> Tensor:
        """A shuffled batch of 8-bit (N, H, W, 3), to the network's inputs."""
        if self.resized_crop or self.randaugment:
            from torchvision.transforms import v2
        if self.resized_crop:
            crop = v2.RandomResizedCrop(pixels.shape[1:3], scale=(self.resized_crop, 1))
            pixels = in_groups(crop, pixels)
        elif self.shift:
            pixels = random_shift(pixels, self.shift)
        if self.flip:
            pixels = flip_half(pixels)
        if self.randaugment:
            pixels = in_groups(v2.RandAugment(magnitude=self.randaugment), pixels)
        return to_inputs(pixels)

    def loss(self, network: nn.Module, batch: Batch, num_classes: int) -> Tensor:
        inputs, targets = self.augment(batch[0]), batch[1]
        if self.mixup or self.cutmix:
            from torchvision.transforms import v2

            kinds = [(v2.MixUp, self.mixup), (v2.CutMix, self.cutmix)]
            mixes = [kind(alpha=alpha, num_classes=num_classes) for kind, alpha in kinds if alpha]
            inputs, targets = v2.RandomChoice(mixes)(inputs, targets)
        losses = cross_entropy(
            network(inputs), targets, reduction="none", label_smoothing=self.label_smoothing
        )
        if dropped := round(self.drop_highest_loss * len(losses)):
            losses = losses.topk(len(losses) - dropped, largest=False).values
        return losses.mean()
