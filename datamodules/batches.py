"""Batches cut from images that lie on the device, in place of a DataLoader."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from plainsight.datamodules.source import Images

Batch = tuple[Tensor, Tensor]
"""8-bit images (N, H, W, 3) and their labels, on the device."""


class Batches:
    """Each rank gets its share of every batch, so that no image is dropped or counted twice.

    With a `seed`, the order is drawn from (seed, epoch), whatever the number of ranks.
    """

    batch_sampler = None  # Lightning expects one of whatever has a `sampler`.

    def __init__(
        self,
        images: Images,
        batch_size: int = 128,
        *,
        seed: int | None = None,
        drop_last: bool = False,
        device: torch.device | str = "cpu",
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self.batch_size = min(batch_size, len(images))
        self.seed, self.drop_last, self.epoch = seed, drop_last, 0
        self.device, self.rank, self.world_size = torch.device(device), rank, world_size
        self.pixels = torch.from_numpy(np.require(images.pixels, requirements=["C", "W"]))
        self.labels = torch.tensor(images.labels)
        if _fits(self.pixels, self.device):
            self.pixels, self.labels = self.pixels.to(device), self.labels.to(device)

    @property
    def sampler(self) -> "Batches":
        """Where Lightning looks for `set_epoch`."""
        return self

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        whole = math.floor if self.drop_last else math.ceil
        return whole(len(self.labels) / self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        order = np.arange(len(self.labels))
        if self.seed is not None:
            np.random.default_rng([self.seed, self.epoch]).shuffle(order)
        batches = torch.from_numpy(order).to(self.pixels.device).split(self.batch_size)
        for batch in batches[: len(self)]:
            share = batch[self.rank :: self.world_size]
            pixels, labels = self.pixels.index_select(0, share), self.labels[share]
            yield pixels.to(self.device), labels.to(self.device)


def _fits(pixels: Tensor, device: torch.device) -> bool:
    """Whether the images leave most of the device's memory to the network."""
    if device.type == "cuda":
        return pixels.nbytes < torch.cuda.mem_get_info(device)[0] // 3
    return pixels.nbytes < 2**30
