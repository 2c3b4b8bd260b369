"""Matrix products in fp32 by oneDNN, which on AMD's CPUs is twice as fast as torch's MKL."""

from typing import Any

import torch
from torch import Tensor

HAS_ONEDNN = torch.backends.mkldnn.is_available()


def times_transposed(rows: Tensor, matrix: Tensor) -> Tensor:
    """`rows @ matrix.T`."""
    return _Product.apply(rows, matrix)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, matrix: Tensor) -> Tensor:
        context.save_for_backward(rows, matrix)
        # The operator that torch.compile emits for a linear layer. It has no gradient of its own.
        return torch.ops.mkldnn._linear_pointwise(rows, matrix, None, "none", [], "")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (rows, matrix), [gradient] = context.saved_tensors, gradients
        return times_transposed(gradient, matrix.T), times_transposed(gradient.T, rows.T)
