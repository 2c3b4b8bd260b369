"""3×3 convolutions on small maps with a quarter of the products (Lavin and Gray, 2016)."""

from functools import cache

import torch
from torch import Tensor

from plainsight.networks.products import times_transposed

TILE, POINTS = 4, 6
SIDES = (4, 8)
"""On larger maps, the transforms cost what the products save."""
LEAST_BATCH = 64
"""Fewer images do not repay transforming the kernels."""

# Toom-Cook's F(4, 3) multiplies polynomials by their values at these points, and at infinity.
_FINITE_POINTS = (0, 1, -1, 0.5, -2)


def convolve(images: Tensor, weight: Tensor) -> Tensor:
    """`conv2d` with a padding of 1, for fp32 squares of one of the SIDES."""
    count, channels, side, _ = images.shape
    down, across, of_kernel, back_down, back_across = _transforms(side)
    by_point = (POINTS**2, -1, channels)
    rows = down @ images.permute(2, 3, 0, 1).reshape(side, -1)
    inputs = (across @ rows.view(POINTS, -1, count * channels)).view(by_point)
    kernels = (of_kernel @ weight.permute(2, 3, 0, 1).reshape(9, -1)).view(by_point)
    products = torch.stack(list(map(times_transposed, inputs.unbind(), kernels.unbind())))
    rows = back_across @ products.view(POINTS, -1, count * len(weight))
    output = (back_down @ rows.view(len(down), -1)).view(side, side, count, -1)
    return output.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


@cache
def _transforms(side: int) -> list[Tensor]:
    def values(terms: int) -> Tensor:
        powers = torch.vander(torch.tensor(_FINITE_POINTS).double(), terms, increasing=True)
        return torch.cat([powers, torch.eye(terms)[-1:]])

    def in_turn(weights: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        """From pixels to (point, tile): down the map, then across each row of tiles."""
        once = torch.einsum("pi,tyi->pty", weights, windows)
        again = torch.einsum("qux,ts->qtusx", once, torch.eye(len(windows)).double())
        return once.flatten(0, 1), again.flatten(0, 2).flatten(1)

    padded = torch.eye(side + 2).double()[:, 1:-1]  # The padding is zero, so it gets no column.
    into = in_turn(values(POINTS).inverse().T, padded.unfold(0, POINTS, TILE))
    back = in_turn(values(TILE), padded[1:-1].unfold(0, TILE, TILE))
    matrices = (*into, torch.kron(values(3), values(3)), *(each.T for each in back))
    return [each.float().contiguous() for each in matrices]
