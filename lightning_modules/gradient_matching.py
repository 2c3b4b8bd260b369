"""The maths of Sleeper Agent. The network is in eval mode, and its parameters require gradients."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from torch.nn.functional import cross_entropy, pad

from plainsight.lightning_modules.second_order import InputOnlySecondOrder

# How many numbers the per-image gradients may hold at once.
GRADIENT_BUDGET = 2**24


def gradient_norms(network: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
    """For each image, the norm of its loss's gradient over all parameters."""
    parameters = {name: each.detach() for name, each in network.named_parameters()}

    def loss(parameters: dict[str, Tensor], image: Tensor, label: Tensor) -> Tensor:
        return cross_entropy(functional_call(network, parameters, image[None]), label[None])

    def norm(image: Tensor, label: Tensor) -> Tensor:
        gradients = grad(loss)(parameters, image, label).values()
        return torch.stack([each.norm() for each in gradients]).norm()

    chunk = max(2, GRADIENT_BUDGET // sum(each.numel() for each in parameters.values()))
    return vmap(norm, chunk_size=chunk)(inputs, labels)


def gradient_direction(network: nn.Module, batches: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """The parameter gradient of the loss on all the batches, as one unit vector."""
    total = sum(_flat_gradient(network, network(inputs), labels) for inputs, labels in batches)
    return nn.functional.normalize(torch.as_tensor(total), dim=0, eps=1e-30)


def mismatch(network: nn.Module, inputs: Tensor, labels: Tensor, direction: Tensor) -> Tensor:
    """1 − the cosine between the batch's parameter gradient and `direction`.

    It may be differentiated with respect to `inputs`, and to nothing else.
    """
    with InputOnlySecondOrder():
        logits = network(inputs)
    gradient = _flat_gradient(network, logits, labels, create_graph=True)
    return 1 - (gradient * direction).sum() / gradient.norm().clamp_min(1e-30)


def _flat_gradient(
    network: nn.Module, logits: Tensor, labels: Tensor, create_graph: bool = False
) -> Tensor:
    loss = cross_entropy(logits, labels, reduction="sum")
    gradients = torch.autograd.grad(loss, list(network.parameters()), create_graph=create_graph)
    return torch.cat([each.flatten() for each in gradients])


def shift_and_flip(images: Tensor, reach: int) -> Tensor:
    """Shift and mirror each of (N, H, W, 3) at random, in a way that is cheap to differentiate."""
    count, height, width, _ = images.shape
    device = images.device
    rows, columns = (
        torch.randint(2 * reach + 1, (count, 1), device=device) + torch.arange(side, device=device)
        for side in (height, width)
    )
    columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns.flip(1), columns)
    places = rows[:, :, None] * (width + 2 * reach) + columns[:, None, :]
    padded = pad(images, (0, 0, reach, reach, reach, reach)).flatten(1, 2)
    return padded.gather(1, places.view(count, -1, 1).expand(-1, -1, 3)).view(images.shape)
