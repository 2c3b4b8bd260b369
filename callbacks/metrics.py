"""Accuracy and attack success, as counts that add up exactly over batches and ranks."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric


class HitRate(Metric):
    """The percentage of hits, and None where there was nothing to hit."""

    full_state_update = False
    hits: Tensor
    total: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("hits", torch.tensor(0), dist_reduce_fx="sum")
        self.add_state("total", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, hits: Tensor) -> None:
        self.hits += hits.sum()
        self.total += hits.numel()

    def compute(self) -> Any:
        return torch.stack([self.hits, self.total])

    def result(self) -> tuple[float | None, int]:
        """The percentage, and the number of images it is of."""
        hits, total = self.compute().tolist()
        return 100 * hits / total if total else None, total
