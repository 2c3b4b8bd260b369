"""What is particular to each baseline."""

import numpy as np
import pytest
import torch
from pytorch_lightning.callbacks import LambdaCallback
from torch.nn.functional import cross_entropy

from plainsight.cli.trainer import run
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import halves
from plainsight.errors import PlainsightError
from plainsight.lightning_modules import gradient_matching
from plainsight.marks.mark import Mark
from plainsight.networks import load_checkpoint, to_inputs
from plainsight.networks.checkpoint import CHECKPOINT_FILE

TARGET = 2


@pytest.fixture(scope="module")
def source(tiny_source):
    return load_source(tiny_source)


@pytest.fixture
def craft(tiny_flags, runs, tmp_path):
    def call(method, *callbacks, folder="run", **settings):
        settings = {"model__shadow": runs / "shadow", "model__count": 5} | settings
        run(["fit", *tiny_flags(method, tmp_path / folder, **settings)], callbacks)
        return Mark.load(tmp_path / folder)

    return call


@pytest.mark.parametrize(("method", "opacity"), [("badnets-c", 1), ("badnets-d", 1), ("mib", 0.3)])
def test_the_square_is_in_the_bottom_right_of_images_that_are_not_square(
    craft, source, method, opacity
):
    mark = craft(method, model__shadow=None)
    originals = source.train.pixels[mark.indices]
    expected = originals.astype(float)
    expected[:, -3:, -3:] += opacity * (255 - expected[:, -3:, -3:])
    assert originals.shape[1:3] == (16, 24)
    np.testing.assert_allclose(originals + mark.changes, expected, atol=0.501)
    np.testing.assert_array_equal(mark.stamp.apply(originals), originals + mark.changes)


def test_sleeper_agent_takes_the_largest_gradients_and_aligns_them_with_patched_sources(
    craft, source, runs
):
    settings = {"model__steps": 30, "model__augment": False, "model__patch_size": 6}
    mark = craft("sleeper-agent", **settings)
    network = load_checkpoint(runs / "shadow").network.requires_grad_()
    shadow, clean = halves(source.train.labels)
    own = clean[source.train.labels[clean] == TARGET]

    def direction(pixels):
        batch = to_inputs(pixels), torch.full((len(pixels),), TARGET)
        return gradient_matching.gradient_direction(network, [batch])

    labels = torch.full((len(own),), TARGET)
    norms = gradient_matching.gradient_norms(network, to_inputs(source.train.pixels[own]), labels)
    assert set(mark.indices) == set(own[norms.argsort()[-5:]])
    sources = source.train.pixels[shadow[source.train.labels[shadow] == 3]]
    wanted, originals = direction(mark.stamp.apply(sources)), source.train.pixels[mark.indices]
    before, after = (1 - direction(each) @ wanted for each in (originals, originals + mark.changes))
    assert after < 0.7 * before


def test_sleeper_agent_retrains_from_scratch_and_drops_its_rate_on_schedule(craft, runs):
    weights, rates = [], []

    def record(trainer, method, *_):
        weights.append(next(method.goal[0].parameters()).detach().clone())
        rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    settings = {"model__steps": 8, "model__retrain_every": 3, "trainer__max_epochs": -1}
    craft("sleeper-agent", LambdaCallback(on_train_batch_start=record), **settings)
    assert rates == pytest.approx([0.025] * 3 + [0.0025] * 2 + [0.00025] * 2 + [0.000025])
    assert torch.equal(weights[0], next(load_checkpoint(runs / "shadow").network.parameters()))
    alike = torch.cosine_similarity(torch.stack(weights[1:]), torch.stack(weights[:-1]), dim=1)
    assert (alike.flatten(1).mean(1) < 0.5).nonzero().flatten().tolist() == [2, 5]


@pytest.mark.parametrize(
    ("method", "settings"),
    [("sleeper-agent", {"model__steps": 6, "model__retrain_every": 2}), ("narcissus", {})],
)
def test_an_interrupted_method_resumes_to_the_same_mark(craft, capsys, method, settings):
    def interrupt(trainer, *_):
        if trainer.current_epoch == 1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        craft(method, LambdaCallback(on_train_batch_end=interrupt), **settings)
    resumed = craft(method, **settings)
    assert "Resuming" in capsys.readouterr().out
    np.testing.assert_array_equal(
        resumed.changes, craft(method, folder="whole", **settings).changes
    )


def test_narcissus_lowers_the_loss_of_unseen_target_images(craft, source, runs):
    mark = craft("narcissus", trainer__max_epochs=30, model__lr=0.02)
    network = load_checkpoint(runs / "shadow").network
    images = source.test.pixels[source.test.labels == TARGET]
    before, after = (
        cross_entropy(network(to_inputs(each)), torch.full((len(images),), TARGET))
        for each in (images, mark.stamp.unamplified().apply(images))
    )
    assert after < 0.5 * before
    assert (mark.source_class, mark.stamp.amplification) == (None, 3)


def test_narcissus_with_other_data_owes_nothing_to_the_shadows_weights(
    craft, tiny_source, runs, tmp_path
):
    stored = torch.load(runs / "shadow" / CHECKPOINT_FILE, weights_only=True)
    stored["state_dict"] = {name: 0 * value for name, value in stored["state_dict"].items()}
    torch.save(stored, other := tmp_path / "other.ckpt")

    def changes(folder, shadow, **settings):
        return craft("narcissus", folder=folder, model__shadow=shadow, **settings).changes

    settings = {"model__other_data": tiny_source, "trainer__max_epochs": 10, "model__lr": 0.02}
    made = changes("first", runs / "shadow", **settings)
    assert made.any()
    np.testing.assert_array_equal(made, changes("second", other, **settings))


def test_a_patch_larger_than_the_images_is_refused(craft):
    with pytest.raises(PlainsightError, match="patch_size of 17"):
        craft("sleeper-agent", model__patch_size=17)
