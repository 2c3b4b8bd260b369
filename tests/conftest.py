"""Fixtures for every test: a private cache, a tiny data set, and one run of each stage."""

import os
from pathlib import Path

import pytest
from PIL import Image

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def private_surroundings(tmp_path_factory):
    """No test writes to the user's cache or talks to their W&B account."""
    home = tmp_path_factory.mktemp("surroundings")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("WANDB_", "SLURM_"))]:
            patch.delenv(name)
        for name in ("PLAINSIGHT_CACHE", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home / name.lower()))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("WANDB_MODE", "disabled")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED.is_dir():
        pytest.skip("needs the real data in a folder `shared/data` beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def tiny_source(tmp_path_factory):
    """Class folders of 16×24 images: 5 classes, each with 42 to train on and 9 to test.

    The images are not square, and each class's halves and the test set have odd counts.
    """
    import numpy as np

    root, rng = tmp_path_factory.mktemp("tiny_source"), np.random.default_rng(0)
    colours = 128 + rng.normal(0, 14, (5, 3))
    for split, count in [("train", 42), ("test", 9)]:
        for name, colour in zip(["ant", "bee", "cat", "dog", "eel"], colours, strict=True):
            (root / split / name).mkdir(parents=True)
            for number in range(count):
                pixels = rng.normal(colour, 20, (16, 24, 3)).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels).save(root / split / name / f"{number}.png")
    return root


@pytest.fixture(scope="session")
def tiny_flags(tiny_source):
    """tiny_flags(config, folder, model__lr=0.1, ...) gives the flags of a quick run."""
    from plainsight.studies.runs import flags

    def build(config, folder, **settings):
        defaults = {
            "data.source": tiny_source,
            "data.batch_size": 16,
            "trainer.accelerator": "cpu",
            "trainer.precision": "32-true",
            "trainer.max_epochs": 4,
            "trainer.enable_progress_bar": False,
            "trainer.default_root_dir": folder,
        }
        return flags(config, defaults | {k.replace("__", "."): v for k, v in settings.items()})

    return build


@pytest.fixture(scope="session")
def fit(tiny_flags):
    """fit(config, folder, **settings) runs in this process, and returns the metrics."""
    from plainsight.cli.trainer import run

    def call(config, folder, verb="fit", **settings):
        return run([verb, *tiny_flags(config, folder, **settings)])

    return call


@pytest.fixture(scope="session")
def runs(fit, tmp_path_factory):
    """A folder with the finished runs shadow, trigger, clean and marked, on `tiny_source`."""
    root = tmp_path_factory.mktemp("runs")
    fit("shadow", root / "shadow", model__lr=0.03)
    fit("trigger", root / "trigger", model__shadow=root / "shadow", model__count=5)
    fit("target", root / "clean", model__lr=0.03)
    marked = {"data__marks": root / "trigger", "model__clean_run": root / "clean"}
    fit("target", root / "marked", model__lr=0.03, **marked)
    return root
