"""DP-SGD through Opacus."""

import torch
from torch import nn
from torch.optim import Optimizer

from plainsight.errors import PlainsightError
from plainsight.lightning_modules.recipe import Recipe


def private_optimizer(
    network: nn.Module, optimizer: Optimizer, recipe: Recipe, batch_size: int
) -> Optimizer:
    """Clip each image's gradient and add noise.

    Batches are shuffled, not Poisson-sampled, and the noise is seeded: this shows what DP-SGD
    does to a Mark, and makes no claim to a privacy budget.
    """
    try:
        from opacus import GradSampleModule
        from opacus.optimizers import DPOptimizer
    except ImportError:
        raise PlainsightError("DP-SGD needs Opacus: `pip install opacus`") from None
    for layer in network.modules():
        if hasattr(layer, "inplace"):  # Opacus's hooks need each layer's output unchanged.
            layer.inplace = False  # type: ignore[assignment]
    # Under channels_last, Opacus's gradients for each image come out wrong, and without an error.
    network.to(memory_format=torch.contiguous_format)
    network.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    GradSampleModule(network)  # It puts its hooks on the network itself.
    return DPOptimizer(
        optimizer,
        noise_multiplier=recipe.dp_noise,
        max_grad_norm=recipe.dp_clip,
        expected_batch_size=batch_size,
    )
