import pytest
import torch
from torch.nn.functional import cross_entropy
from torchvision.transforms.v2 import functional

from plainsight.errors import PlainsightError
from plainsight.lightning_modules.privacy import private_optimizer
from plainsight.lightning_modules.recipe import Recipe
from plainsight.networks import build_network, load_checkpoint, to_inputs

GENERATOR = torch.Generator().manual_seed(0)
PIXELS = torch.randint(256, (300, 9, 14, 3), dtype=torch.uint8, generator=GENERATOR)
LABELS = torch.arange(300) % 5


def test_batched_augmentation_is_torchvisions_crop_and_flip():
    torch.manual_seed(0)
    augmented = (Recipe(shift=2).augment(PIXELS) * 255).round().to(torch.uint8)
    padded = functional.pad(PIXELS.permute(0, 3, 1, 2), [2])
    matches = {}
    for top in range(5):
        for left in range(5):
            crop = functional.crop(padded, top, left, 9, 14)
            for flip, naive in enumerate([crop, functional.horizontal_flip(crop)]):
                matches[top, left, flip] = (naive == augmented).flatten(1).all(1)
    assert (sum(matches.values()) == 1).all()
    assert len({key[:2] for key, found in matches.items() if found.any()}) == 25
    assert sum(found.sum() for key, found in matches.items() if key[2]) == 150


@pytest.mark.parametrize(
    "setting",
    [
        {"resized_crop": 0.3},
        {"randaugment": 9},
        {"mixup": 1.0},
        {"cutmix": 1.0},
        {"label_smoothing": 0.1},
    ],
    ids=str,
)
def test_each_setting_takes_effect_and_follows_the_seed(setting):
    network = build_network("strided", 5)

    def loss(**settings):
        torch.manual_seed(1)
        return Recipe(shift=0, **settings).loss(network, (PIXELS[:32], LABELS[:32]), 5).item()

    assert loss(**setting) == loss(**setting) != loss()


def test_the_highest_losses_are_the_ones_dropped():
    network = build_network("strided", 5)
    losses = cross_entropy(network(to_inputs(PIXELS)), LABELS, reduction="none").sort().values
    recipe = Recipe(shift=0, flip=False, drop_highest_loss=0.1)
    torch.testing.assert_close(recipe.loss(network, (PIXELS, LABELS), 5), losses[:270].mean())


@pytest.mark.parametrize(("schedule", "peak"), [("one_cycle", 25), ("cosine", 0)])
def test_schedules_peak_at_the_rate_and_end_near_zero(schedule, peak):
    recipe, rates = Recipe(schedule=schedule, lr=0.1), []
    optimizer = recipe.build_optimizer([torch.nn.Parameter(torch.zeros(1))])
    scheduler = recipe.build_schedule(optimizer, 100)
    for _ in range(100):
        rates += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert rates[peak] == max(rates) == pytest.approx(0.1, rel=0.01)
    assert 0 < rates[-1] < 0.001


def test_an_impossible_setting_is_named():
    with pytest.raises(PlainsightError, match="label_smoothing is from 0 to 1"):
        Recipe(label_smoothing=10)


def test_settings_combine_in_a_real_run(fit, tmp_path):
    settings = {
        "mixup": 0.2,
        "cutmix": 1,
        "randaugment": 5,
        "resized_crop": 0.5,
        "optimizer": "adamw",
    }
    settings = {f"model.{name}": value for name, value in settings.items()}
    metrics = fit("target", tmp_path, data__preprocess=["resize:12", "jpeg"], **settings)
    assert metrics["accuracy"] > 30
    assert load_checkpoint(tmp_path).image_size == (12, 12)


@pytest.mark.parametrize("name", ["small", "resnet18"])
def test_dp_sgd_without_noise_or_clipping_is_plain_sgd(name):
    pytest.importorskip("opacus")
    recipe, networks = Recipe(dp_noise=1e-12, dp_clip=1000, shift=0, lr=0.01), []
    for private in (False, True):
        torch.manual_seed(0)
        networks.append(network := build_network(name, 5, group_norm=True))
        optimizer = recipe.build_optimizer(network.parameters())
        if private:
            optimizer = private_optimizer(network, optimizer, recipe, batch_size=3)
        recipe.loss(network, (PIXELS[:3], LABELS[:3]), 5).backward()
        optimizer.step()
    torch.testing.assert_close(*(network.state_dict() for network in networks), atol=1e-4, rtol=0)


def test_dp_sgd_bounds_a_step(fit, tmp_path):
    pytest.importorskip("opacus")

    def weights(name, lr):
        settings = {"model.dp_noise": 1e-6, "model.dp_clip": 0.01, "model.weight_decay": 0}
        settings |= {"model.schedule": "cosine", "model.network": "strided"}
        fit("target", tmp_path / name, model__lr=lr, trainer__max_steps=1, **settings)
        parameters = load_checkpoint(tmp_path / name).network.parameters()
        return torch.cat([parameter.flatten() for parameter in parameters])

    assert 0 < (weights("moved", 1.0) - weights("still", 0.0)).norm() <= 0.01
