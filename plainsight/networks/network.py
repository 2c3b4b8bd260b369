"""Building a network by name."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from plainsight.errors import PlainsightError
from plainsight.networks import cpu_sized, paper_sized
from plainsight.networks.convolutions import tune_convolutions

DESIGNS: dict[str, Callable[[int], nn.Module]] = {
    "small": cpu_sized.small,
    "strided": cpu_sized.strided,
    "resnet18": paper_sized.resnet18,
    "vgg16": paper_sized.vgg16,
    "mobilenetv2": paper_sized.mobilenetv2,
}


class Network(nn.Module):
    """Images in [0, 1] (N, 3, H, W) to logits. Normalisation is its first layer."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        body: nn.Module,
        mean: Sequence[float] = (0.5, 0.5, 0.5),
        std: Sequence[float] = (0.25, 0.25, 0.25),
    ) -> None:
        super().__init__()
        self.body = body
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.body((images - self.mean) / self.std)

    def features(self, images: Tensor) -> Tensor:
        """What the last linear layer sees."""
        seen: list[Tensor] = []
        head = [layer for layer in self.modules() if isinstance(layer, nn.Linear)][-1]
        with head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            self(images)
        return seen[0]


def build_network(
    name: str, num_classes: int, *, pretrained: bool = False, group_norm: bool = False
) -> Network:
    """One of DESIGNS, or any of timm's. `timm/resnet18` is timm's, `resnet18` is ours.

    `group_norm` replaces batch norm, which DP-SGD cannot use because it mixes a batch's images.
    """
    if name not in DESIGNS:
        network = _from_timm(name, num_classes, pretrained)
    elif pretrained:
        raise PlainsightError(
            f"network {name!r} has no pretrained weights; name one of timm's, "
            "such as timm/resnet18.a1_in1k"
        )
    else:
        network = Network(DESIGNS[name](num_classes))
    if group_norm:
        _replace_batch_norm(network)
    else:  # Opacus knows layers by their exact class.
        tune_convolutions(network)
    return network


def _replace_batch_norm(network: nn.Module) -> None:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.BatchNorm2d):
            norm = nn.GroupNorm(math.gcd(8, layer.num_features), layer.num_features)
            # timm's norm layers may hold the activation too.
            network.set_submodule(name, nn.Sequential(norm, _Copy(), *layer.children()))


class _Copy(nn.Module):
    """Residual blocks add in place, which Opacus's hooks forbid on a norm's own output."""

    def forward(self, features: Tensor) -> Tensor:
        return features.clone()


def _from_timm(name: str, num_classes: int, pretrained: bool) -> Network:
    unknown = f"unknown network {name!r}: choose {', '.join(DESIGNS)}, or a timm name"
    try:
        import timm
    except ImportError:
        raise PlainsightError(f"{unknown} after `pip install timm`") from None
    model = name.removeprefix("timm/")
    # Names come from checkpoints too, and must not send timm to a repository of their choosing.
    if ":" in model or not timm.is_model(model):
        raise PlainsightError(unknown)
    try:
        body = timm.create_model(model, pretrained=pretrained, num_classes=num_classes)
    except RuntimeError as error:
        raise PlainsightError(f"timm cannot build {name!r}: {error}") from error
    settings = timm.data.resolve_model_data_config(body)
    return Network(body, settings["mean"], settings["std"])
