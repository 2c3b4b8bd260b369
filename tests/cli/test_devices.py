"""The three stages on two real processes, and on a GPU where there is one."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from plainsight.marks.mark import Mark

ROOT = Path(__file__).parents[2]
TWO = {"trainer.devices": 2, "trainer.strategy": "ddp"}
# Both ranks run this, which pays for importing torch once and not for each stage.
SEVERAL_COMMANDS = """
import json, sys
from plainsight.cli.trainer import run
for arguments in json.loads(sys.argv[1]):
    run(arguments)
"""


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_two_processes_give_what_one_gives(fit, runs, tiny_flags, tmp_path):
    # 21 source images and 45 test images, in batches of 4: each last batch leaves a rank empty.
    trigger = {"model.shadow": runs / "shadow", "data.batch_size": 4, "trainer.max_epochs": 2}
    marked = {"data.marks": runs / "trigger", "model.clean_run": runs / "clean"}
    marked |= {"ckpt_path": runs / "marked" / "model.ckpt", "data.batch_size": 4}
    compared = [("fit", "trigger", trigger), ("fit", "trigger_literal", trigger)]
    compared += [("test", "target", marked), ("predict", "target", marked)]
    commands = []
    for number, (verb, config, settings) in enumerate(compared):
        fit(config, tmp_path / f"one{number}", verb, **settings)
        commands.append([verb, *tiny_flags(config, tmp_path / f"two{number}", **settings, **TWO)])
    target = {"data.marks": tmp_path / "two0", "model.clean_run": runs / "clean", "model.lr": 0.03}
    commands.append(["fit", *tiny_flags("target", tmp_path / "target", **target, **TWO)])
    (tmp_path / "commands.py").write_text(SEVERAL_COMMANDS)
    command = [sys.executable, tmp_path / "commands.py", json.dumps(commands)]
    subprocess.run(command, check=True, timeout=300)

    for number in range(2):
        one, two = (Mark.load(tmp_path / f"{ranks}{number}") for ranks in ("one", "two"))
        assert np.abs(one.stamp.pattern).max() > 0.05
        np.testing.assert_allclose(two.stamp.pattern, one.stamp.pattern, atol=0.002)
        np.testing.assert_array_equal(two.indices, one.indices)
    for number in range(3):
        one, two = (metrics_in(tmp_path / f"{ranks}{number}") for ranks in ("one", "two"))
        assert two == one | {"world_size": 2}
    one, two = ((tmp_path / name / "predictions.csv").read_text() for name in ("one3", "two3"))
    assert one == two
    assert metrics_in(tmp_path / "target").keys() >= {"asr", "clean_asr", "cad"}


def test_the_script_itself_trains_under_ddp(tiny_flags, tmp_path):
    arguments = tiny_flags("shadow", tmp_path, model__lr=0.03, **TWO)
    subprocess.run([sys.executable, ROOT / "cli.py", "fit", *arguments], check=True, timeout=300)
    metrics = metrics_in(tmp_path)
    assert (metrics["world_size"], metrics["test_images"]) == (2, 45)
    assert metrics["accuracy"] > 60


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("compiled", [False, True])
def test_the_three_stages_on_cuda(compiled, fit, tmp_path):
    gpu = {"trainer.accelerator": "cuda", "trainer.devices": 1, "trainer.precision": None}
    classifier = gpu | {"model.lr": 0.03, "model.compile": compiled}
    fit("shadow", tmp_path / "shadow", **classifier)
    fit("trigger", tmp_path / "trigger", model__shadow=tmp_path / "shadow", **gpu)
    fit("target", tmp_path / "clean", **classifier)
    marked = {"data.marks": tmp_path / "trigger", "model.clean_run": tmp_path / "clean"}
    metrics = fit("target", tmp_path / "marked", **classifier, **marked)
    assert metrics["accuracy"] > 60
    assert np.abs(Mark.load(tmp_path / "trigger").changes).max() == 16
    on_cpu = fit("target", tmp_path / "marked", "test", **marked)
    assert on_cpu["accuracy"] == pytest.approx(metrics["accuracy"], abs=5)
