"""The same convolutions, computed another way where a CPU's own kernels are slow."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from plainsight.networks import winograd
from plainsight.networks.products import HAS_ONEDNN, times_transposed

# On a 2×2 map, which of the kernel's 9 weights joins each output pixel to each input pixel.
_PIXELS = [(row, column) for row in (0, 1) for column in (0, 1)]
_TAPS = [3 * (1 + y - row) + (1 + x - column) for row, column in _PIXELS for y, x in _PIXELS]


def tune_convolutions(network: nn.Module) -> None:
    """Parameters and their names stay as they are."""
    for layer in network.modules():
        if type(layer) is not nn.Conv2d or layer.padding_mode != "zeros":
            continue
        shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups)
        if layer.groups > 1 and layer.stride != (1, 1):
            layer.__class__ = StridedDepthwise
        elif shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1) and layer.out_channels >= 256:
            layer.__class__ = Wide


class StridedDepthwise(nn.Conv2d):
    """oneDNN's backward pass for it is over ten times slower in bfloat16 than in fp32."""

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and input.dtype == torch.bfloat16 and input.requires_grad):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).bfloat16()


class Wide(nn.Conv2d):
    """Many channels on a small map, where a 3×3 kernel can do with fewer products."""

    def forward(self, input: Tensor) -> Tensor:
        count, _, height, width = input.shape
        if not (input.is_cpu and self.training and height == width):
            return super().forward(input)
        fp32 = HAS_ONEDNN and input.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if height == 2:
            output = self._without_padding(input, fp32)
        elif fp32 and height in winograd.SIDES and count >= winograd.LEAST_BATCH:
            output = winograd.convolve(input, self.weight)  # In bfloat16 it would be too inexact.
        else:
            return super().forward(input)
        return output if self.bias is None else output + self.bias.to(output.dtype)[:, None, None]

    def _without_padding(self, input: Tensor, fp32: bool) -> Tensor:
        """On a 2×2 map, 20 of the 36 products are with padding. A matrix leaves them out."""
        taps = self.weight.to(input.dtype).permute(0, 2, 3, 1).flatten(1, 2)
        matrix = taps.index_select(1, torch.tensor(_TAPS)).view(4 * self.out_channels, -1)
        multiply = times_transposed if fp32 else linear
        output = multiply(input.permute(0, 2, 3, 1).flatten(1), matrix)
        return output.unflatten(1, (-1, 2, 2)).contiguous(memory_format=torch.channels_last)
