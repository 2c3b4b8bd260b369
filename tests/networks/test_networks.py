import copy
import subprocess
import sys

import numpy as np
import pytest
import torch

from plainsight.errors import PlainsightError
from plainsight.networks import build_network, load_checkpoint, predict_logits, winograd
from plainsight.networks.convolutions import tune_convolutions
from plainsight.networks.network import DESIGNS

PARAMETERS = {"resnet18": 11_173_962, "vgg16": 14_728_266, "mobilenetv2": 2_236_682}


@pytest.mark.parametrize("name", DESIGNS)
def test_every_design_takes_any_size(name):
    network = build_network(name, 10).eval()
    for size in [(32, 32), (64, 48)]:
        assert network(torch.rand(2, 3, *size)).shape == (2, 10)
    assert network.features(torch.rand(2, 3, 32, 32)).ndim == 2
    if name in PARAMETERS:
        assert sum(weights.numel() for weights in network.parameters()) == PARAMETERS[name]


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("stride", "groups", "side"), [(1, 1, 2), (2, 256, 5)])
def test_tuned_convolutions_compute_what_torchs_do(stride, groups, side, precision):
    torch.manual_seed(0)
    plain = torch.nn.Conv2d(256, 256, 3, stride, padding=1, groups=groups)
    tuned = copy.deepcopy(plain)
    tune_convolutions(tuned)
    assert type(tuned) is not type(plain)
    features = torch.randn(3, 256, side, side, dtype=precision, requires_grad=True)

    def output_and_gradients(layer):
        with torch.autocast("cpu", enabled=precision == torch.bfloat16):
            output = layer(features)
        return output, torch.autograd.grad(output.square().sum(), [features, *layer.parameters()])

    tolerance = 1e-4 if precision == torch.float32 else 0.1
    results = map(output_and_gradients, (tuned, plain))
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("side", winograd.SIDES)
def test_winograds_convolution_and_its_gradients_are_torchs(side):
    torch.manual_seed(0)
    plain = torch.nn.Conv2d(24, 256, 3, padding=1)
    tuned = copy.deepcopy(plain)
    tune_convolutions(tuned)
    features = torch.randn(winograd.LEAST_BATCH, 24, side, side, requires_grad=True)
    weights = torch.randn(len(features), 256, side, side)

    def output_and_gradients(layer):
        output = layer(features)
        return output, *torch.autograd.grad(output, [features, *layer.parameters()], weights)

    ours, theirs = map(output_and_gradients, (tuned, plain))
    assert not torch.equal(ours[0], theirs[0])  # The other way was really taken.
    for got, expected in zip(ours, theirs, strict=True):
        assert (got - expected).norm() < 1e-5 * expected.norm()


def test_timm_network_brings_its_own_normalisation():
    pytest.importorskip("timm")
    network = build_network("timm/resnet10t", 7).eval()
    assert network(torch.rand(1, 3, 32, 32)).shape == (1, 7)
    assert network.mean.flatten().tolist() == pytest.approx([0.485, 0.456, 0.406])


@pytest.mark.parametrize("name", ["resnet19", "hf-hub:someone/resnet18", "local-dir:x/resnet18"])
def test_unknown_network_is_named(name):
    with pytest.raises(PlainsightError, match=f"unknown network '{name}'"):
        build_network(name, 10)


def test_logits_match_a_plain_forward_pass():
    network = build_network("strided", 4).eval()
    pixels = np.random.default_rng(0).integers(256, size=(131, 32, 40, 3), dtype=np.uint8)
    expected = network(torch.tensor(pixels.transpose(0, 3, 1, 2) / 255).float()).detach()
    np.testing.assert_allclose(predict_logits(network, pixels), expected, atol=1e-5)
    assert predict_logits(network, pixels[:0]).shape == (0, 4)


def test_checkpoint_opens_frozen_and_without_lightning(runs):
    script = """
import sys
from plainsight.networks import load_checkpoint
opened = load_checkpoint(sys.argv[1])
assert not opened.network.training and "pytorch_lightning" not in sys.modules
print(*opened.classes, *opened.image_size)
"""
    output = subprocess.check_output([sys.executable, "-c", script, runs / "shadow"], text=True)
    assert output == "ant bee cat dog eel 16 24\n"


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_bad_checkpoints_are_refused_and_never_run(runs, tmp_path):
    whole, path = runs / "shadow" / "model.ckpt", tmp_path / "model.ckpt"
    later = torch.load(whole, weights_only=True)
    later["plainsight"]["version"] += 1
    cases = [(Payload(tmp_path / "ran"), "more than weights"), (later, "later"), ([1], "not a cl")]
    for content, message in cases:
        torch.save(content, path)
        with pytest.raises(PlainsightError, match=message):
            load_checkpoint(path)
    assert not (tmp_path / "ran").exists()
    path.write_bytes(whole.read_bytes()[:100_000])
    with pytest.raises(PlainsightError, match="damaged"):
        load_checkpoint(path)
