"""Sleeper Agent's maths against naive references."""

import pytest
import torch
from torch import nn
from torch.nn.functional import cosine_similarity, cross_entropy, pad

from plainsight.lightning_modules import gradient_matching
from plainsight.networks import build_network


def unusual_layers():
    return nn.Sequential(
        nn.Conv2d(3, 6, 3, stride=2, padding=1),
        nn.BatchNorm2d(6, affine=False),
        nn.GELU(),
        nn.Conv2d(6, 6, (3, 1), groups=3, dilation=2, padding=2),
        nn.GroupNorm(2, 6),
        nn.Conv2d(6, 4, 3, padding="same"),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )


@pytest.fixture(params=["small", "strided", "unusual"])
def case(request):
    torch.manual_seed(0)
    network = unusual_layers() if request.param == "unusual" else build_network(request.param, 4)
    inputs = torch.rand(6, 3, 8, 12, dtype=torch.float64)
    network.double()(inputs)  # Moves batch norm's statistics off their trivial start.
    return network.eval(), inputs, torch.tensor([0, 1, 2, 3, 0, 1])


def naive_gradient(network, inputs, labels):
    loss = cross_entropy(network(inputs), labels)
    gradients = torch.autograd.grad(loss, list(network.parameters()), create_graph=True)
    return torch.cat([each.flatten() for each in gradients])


def test_mismatch_and_its_gradient_equal_plain_double_backward(case):
    network, inputs, labels = case
    others = torch.rand_like(inputs)
    uneven = [(others[:4], labels[:4]), (others[4:], labels[4:])]
    direction = gradient_matching.gradient_direction(network, uneven)

    ours = gradient_matching.mismatch(network, inputs.requires_grad_(), labels, direction)
    wanted = naive_gradient(network, others, labels).detach()
    naive = 1 - cosine_similarity(naive_gradient(network, inputs, labels), wanted, dim=0)

    torch.testing.assert_close(ours, naive)
    gradients = [torch.autograd.grad(loss, inputs)[0] for loss in (ours, naive)]
    torch.testing.assert_close(*gradients, rtol=1e-6, atol=1e-12)


def test_gradient_norms_equal_a_loop(case):
    network, inputs, labels = case
    naive = [naive_gradient(network, inputs[[i]], labels[[i]]).norm() for i in range(6)]
    ours = gradient_matching.gradient_norms(network, inputs, labels)
    torch.testing.assert_close(ours, torch.stack(naive))


def test_every_shift_and_mirror_occurs_and_nothing_else():
    torch.manual_seed(0)
    image = torch.rand(4, 6, 3)
    padded = pad(image, (0, 0, 1, 1, 1, 1))
    crops = [padded[row : row + 4, column : column + 6] for row in range(3) for column in range(3)]
    expected = torch.stack([*crops, *(crop.flip(1) for crop in crops)])
    moved = gradient_matching.shift_and_flip(image.expand(300, -1, -1, -1), 1)
    assert torch.equal(moved.unique(dim=0), expected.unique(dim=0))
