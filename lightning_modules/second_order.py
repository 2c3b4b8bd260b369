"""Differentiate a frozen network's parameter gradient with respect to its input, quickly.

PyTorch's own double backward of a convolution also works out second derivatives for the weights,
with a convolution whose kernel is as large as the image. Gradient matching never reads those.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

Geometry = Sequence[Any]
"""A convolution's stride, padding, dilation and groups."""


class InputOnlySecondOrder(TorchFunctionMode):
    """Run a forward pass under this, then `autograd.grad(..., create_graph=True)` as usual.

    The parameter gradient that results may be differentiated with respect to the input alone.
    Layers other than convolution and batch norm take PyTorch's own path.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is torch.conv2d and len(args) == 7 and isinstance(args[4], tuple):
            return _convolve(*args)
        if func is functional.batch_norm and not kwargs["training"] and args[0].ndim == 4:
            return _scale_and_shift(
                *args, **{key: kwargs[key] for key in ("weight", "bias", "eps")}
            )
        return func(*args, **(kwargs or {}))


def _convolve(images: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    device = images.device.type
    if torch.is_autocast_enabled(device):  # Autocast does not reach into a custom backward.
        dtype = torch.get_autocast_dtype(device)
        images, weight = images.to(dtype), weight.to(dtype)
    output = _Convolution.apply(images, weight, geometry)
    return output if bias is None else output + bias.to(output.dtype)[:, None, None]


def _scale_and_shift(
    images: Tensor,
    mean: Tensor,
    variance: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Tensor:
    """Batch norm in eval mode, which is all that it comes to."""
    scale = torch.rsqrt(variance + eps) * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - mean * scale
    scale, shift = (each.to(images.dtype)[:, None, None] for each in (scale, shift))
    return torch.addcmul(shift, images, scale)


def _gradients(
    upstream: Tensor, images: Tensor, weight: Tensor, geometry: Geometry, *, of_weight: bool
) -> tuple[Tensor, Tensor]:
    stride, padding, dilation, groups = geometry
    wanted = [True, of_weight, False]
    return torch.ops.aten.convolution_backward(
        upstream, images, weight, None, stride, padding, dilation, False, [0, 0], groups, wanted
    )[:2]


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, geometry: Geometry) -> Tensor:
        ctx.save_for_backward(images, weight)
        ctx.geometry = geometry
        return functional.conv2d(images, weight, None, *geometry)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        images, weight = ctx.saved_tensors
        if torch.is_grad_enabled():  # The first backward pass, which builds a graph.
            return *_ConvolutionGradients.apply(upstream, images, weight, ctx.geometry), None
        return _gradients(upstream, images, weight, ctx.geometry, of_weight=False)[0], None, None


class _ConvolutionGradients(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, upstream: Tensor, images: Tensor, weight: Tensor, geometry: Geometry
    ) -> tuple[Tensor, Tensor]:
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(upstream, images, weight)
        ctx.geometry = geometry
        return _gradients(upstream, images, weight, geometry, of_weight=True)

    @staticmethod
    def backward(ctx: Any, by_images: Tensor | None, by_weight: Tensor) -> tuple[Any, ...]:
        upstream, images, weight = ctx.saved_tensors
        to_upstream = functional.conv2d(images, by_weight, None, *ctx.geometry)
        if by_images is not None:  # None at the first layer, whose input gradient nothing reads.
            to_upstream += functional.conv2d(by_images, weight, None, *ctx.geometry)
        to_images = _gradients(upstream, images, by_weight, ctx.geometry, of_weight=False)[0]
        return to_upstream, to_images, None, None
