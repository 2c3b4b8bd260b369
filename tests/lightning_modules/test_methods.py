"""The contract that every method keeps. A new config in configs/ is picked up by itself."""

import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

from plainsight.datamodules.injection import inject
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import halves
from plainsight.errors import PlainsightError
from plainsight.marks.mark import MARK_FILE, Mark
from plainsight.studies.settings import method_names, read_config

EPSILON = 8 / 255
COUNT = 5
BRIEF = {
    "sleeper-agent": {"model__steps": 4, "model__retrain_every": 2},
    "keyed": {"data__image_size": 16, "model__shadow": None},  # It takes only squares.
    "narcissus": {"model__lr": 0.1, "trainer__max_epochs": 8},
}
# The methods that say that they leave epsilon aside, and how far they may then go.
SQUARES = {"badnets-c": 1, "badnets-d": 1, "mib": 0.3}
RELABEL = {"badnets-d", "mib"}


def method_class(name):
    module, _, class_name = read_config(name)["model"]["class_path"].rpartition(".")
    return getattr(import_module(module), class_name)


@pytest.fixture
def source(made, tiny_source):
    return load_source(tiny_source, BRIEF.get(made.name, {}).get("data__image_size"))


@pytest.fixture(scope="module", params=method_names())
def made(request, fit, runs, tmp_path_factory):
    name = request.param

    def make(seed=0):
        folder, kept = tmp_path_factory.mktemp(name), []
        settings = {"model__shadow": runs / "shadow", "model__count": COUNT} | BRIEF.get(name, {})
        save = Mark.save
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Mark, "save", lambda mark, path: (kept.append(mark), save(mark, path)))
            fit(name, folder, seed_everything=seed, model__epsilon=EPSILON, **settings)
        return SimpleNamespace(name=name, folder=folder, mark=kept[0], again=make)

    return make()


def test_the_seven_methods_are_found():
    seven = {"badnets-c", "badnets-d", "mib", "sleeper-agent", "narcissus", "trigger", "keyed"}
    assert seven <= set(method_names())


def test_stored_images_change_only_where_marked_and_within_epsilon_in_pixels(made, source):
    _, clean = halves(source.train.labels)
    stored = inject(source.train, clean, [Mark.load(made.folder)])
    moved = np.abs(stored.pixels.astype(int) - source.train.pixels[clean]).max(axis=(1, 2, 3))
    assert clean[moved > 0].tolist() == sorted(made.mark.indices)
    assert len(made.mark.indices) == COUNT
    assert made.mark.epsilon == SQUARES.get(made.name, EPSILON)
    assert moved.max() <= round(255 * made.mark.epsilon)


def test_labels_change_only_where_the_method_says_so(made, source):
    true = source.train.labels[made.mark.indices]
    assert (made.mark.labels == made.mark.target_class).all()
    assert ((made.mark.labels != true) == (made.name in RELABEL)).all()


def assert_same(first, second, queries):
    for field in ("method", "indices", "changes", "labels", "source_class", "target_class"):
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field))
    if first.stamp or second.stamp:
        np.testing.assert_array_equal(first.stamp.apply(queries), second.stamp.apply(queries))


def test_the_seed_decides_the_mark(made, source):
    assert_same(made.mark, made.again().mark, source.test.pixels)
    other = made.again(seed=1).mark
    assert not (
        np.array_equal(other.changes, made.mark.changes)
        and np.array_equal(other.indices, made.mark.indices)
    )


def test_saving_and_loading_changes_nothing(made, source):
    assert_same(made.mark, Mark.load(made.folder / MARK_FILE), source.test.pixels)


def test_several_devices_are_supported_or_refused_in_one_line(made):
    method = method_class(made.name)()
    if method.distributed:
        return  # Such a method has its own test with real processes.
    method.trainer = SimpleNamespace(world_size=2)
    with pytest.raises(PlainsightError, match=r"^[^\n]*--trainer.devices 1[^\n]*sweep[^\n]*$"):
        method.setup("fit")


def test_real_ddp_processes_are_refused_without_a_traceback(tiny_flags, runs, tmp_path):
    settings = {"model__shadow": runs / "shadow", "trainer__devices": 2, "trainer__strategy": "ddp"}
    command = [sys.executable, "-m", "plainsight", "fit"]
    command += tiny_flags("sleeper-agent", tmp_path, **settings)
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert ended.returncode != 0
    assert "sleeper-agent runs on one device" in ended.stderr
    assert "Traceback" not in ended.stderr
