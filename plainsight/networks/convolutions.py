"""The same convolutions, computed another way where a CPU's own kernels are slow."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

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
        elif shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1) and layer.in_channels >= 256:
            layer.__class__ = Wide


class StridedDepthwise(nn.Conv2d):
    """oneDNN's backward pass for it is over ten times slower in bfloat16 than in fp32."""

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and input.dtype == torch.bfloat16 and input.requires_grad):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).bfloat16()


class Wide(nn.Conv2d):
    """On a 2×2 map, 20 of a 3×3 kernel's 36 products are with padding. A matrix leaves them out."""

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and input.shape[2:] == (2, 2) and self.training):
            return super().forward(input)
        taps = self.weight.to(input.dtype).permute(0, 2, 3, 1).flatten(1, 2)
        matrix = taps.index_select(1, torch.tensor(_TAPS)).view(4 * self.out_channels, -1)
        bias = None if self.bias is None else self.bias.repeat_interleave(4)
        output = linear(input.permute(0, 2, 3, 1).flatten(1), matrix, bias)
        return output.unflatten(1, (-1, 2, 2)).contiguous(memory_format=torch.channels_last)
