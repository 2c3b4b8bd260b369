import csv
import json
import shutil
import sys
from dataclasses import replace

import pytest
import torch

from plainsight.cli import main
from plainsight.cli.trainer import check, run
from plainsight.errors import PlainsightError
from plainsight.marks.mark import Mark
from plainsight.networks import load_checkpoint
from plainsight.studies.runs import flags


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_a_run_is_repeated_exactly_from_its_saved_config(runs, tmp_path):
    config = runs / "marked" / "config.yaml"
    again = run(["fit", f"--config={config}", f"--trainer.default_root_dir={tmp_path}"])
    assert again == metrics_in(runs / "marked")
    weights = [load_checkpoint(run).network.state_dict() for run in (tmp_path, runs / "marked")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert again["world_size"] == 1
    assert not (tmp_path / "last.ckpt").exists()


@pytest.mark.parametrize("stage", ["shadow", "trigger", "marked"])
def test_the_other_verbs_agree_with_fit_and_leave_its_files(stage, runs, tmp_path):
    folder = shutil.copytree(runs / stage, tmp_path / stage)
    arguments = [f"--config={folder}/config.yaml", f"--trainer.default_root_dir={folder}"]
    for verb in ("validate", "test"):
        assert run([verb, *arguments]) == metrics_in(folder / verb) == metrics_in(runs / stage)
    run(["predict", *arguments])
    rows = list(csv.DictReader((folder / "predict" / "predictions.csv").read_text().splitlines()))
    right = sum(row["label"] == row["predicted"] for row in rows)
    assert 100 * right / 45 == pytest.approx(metrics_in(folder)["accuracy"])


def test_a_checkpoint_brings_its_own_network(fit, tmp_path):
    trained = fit("shadow", tmp_path / "a", model__network="strided", trainer__max_epochs=1)
    assert fit("target", tmp_path / "b", "test", ckpt_path=tmp_path / "a" / "model.ckpt") == trained


def test_no_config_is_needed_and_other_settings_get_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = ["--trainer.limit_val_batches=1", "--trainer.accelerator=cpu"]
    for steps in (1, 2):
        run(["fit", f"--trainer.max_steps={steps}", *quick])
    assert [len(load_checkpoint(run).classes) for run in tmp_path.glob("runs/*")] == [10, 10]


def test_shipped_configs_parse_outside_a_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check(["--config", "configs/target.yaml", "--config", "configs/paper_scale.yaml"])
    with pytest.raises(PlainsightError, match="netwrok"):
        check(flags("target", {"model.netwrok": "small"}))


@pytest.mark.parametrize("text", ["data:\n  fraction:\n", "model:\n  init_args:\n    flip:\n"])
def test_a_key_with_no_value_is_named(text, tmp_path):
    (tmp_path / "run.yaml").write_text(text)
    with pytest.raises(PlainsightError, match=r"^(data.fraction|model.flip) has no value"):
        check([f"--config={tmp_path}/run.yaml"])


def test_fast_dev_run_spoils_no_finished_run(fit, runs, tmp_path):
    folder = shutil.copytree(runs / "shadow", tmp_path / "run")
    fit("shadow", folder, trainer__fast_dev_run=True)
    for name in ("model.ckpt", "metrics.json", "config.yaml"):
        assert (folder / name).read_bytes() == (runs / "shadow" / name).read_bytes()


SHADOW = {"model.shadow": "{runs}/shadow"}
MARKED = {"data.marks": "{runs}/trigger"}


@pytest.mark.parametrize(
    ("config", "settings", "message"),
    [
        ("shadow", {"data.source": "{runs}/nowhere"}, "no data source"),
        ("shadow", {"model.network": "resnet19"}, "unknown network 'resnet19'"),
        ("shadow", {"model.optimizer": "lion"}, "lion"),
        ("shadow", {"data.fraction": "0"}, "fraction"),
        ("shadow", {"trainer.accelerator": "abacus"}, "abacus"),
        ("shadow", {"trainer.strategy": "ddp_spawn"}, "--trainer.strategy ddp"),
        ("shadow", {"ckpt_path": "{runs}/shadow/config.yaml"}, "config.yaml is damaged"),
        ("shadow", {"ckpt_path": "{runs}/clean/model.ckpt"}, "its part is not this run's"),
        ("shadow", {"trainer.default_root_dir": "{runs}/shadow"}, "another model.lr"),
        ("shadow", MARKED, "images that this run does not train on"),
        ("trigger", {}, "needs --model.shadow"),
        ("trigger", {"model.shadow": "{runs}/trigger"}, "not a classifier's checkpoint"),
        ("trigger", SHADOW | {"model.target_class": "bird"}, "unknown class 'bird'"),
        ("trigger", SHADOW | {"model.source_class": "5"}, "unknown class 5"),
        ("trigger", SHADOW | {"model.source_class": "cat"}, "are both 2"),
        ("trigger", SHADOW | {"model.count": "22"}, "cannot mark 22 images: the owner has 21"),
        ("trigger", SHADOW | {"model.epsilon": "16"}, "epsilon is for pixels in [0, 1]"),
        ("trigger", SHADOW | {"data.image_size": "16"}, "takes images of (16, 24) pixels"),
        ("trigger", SHADOW | {"data.source": "generated"}, "Pass its run's --data.source"),
        ("trigger", SHADOW | {"data.source": "generated"}, "'eel'), and the data's ('disc', "),
        ("target", MARKED | {"data.source": "generated"}, "made for other data"),
        ("target", MARKED | {"data.split_seed": "1"}, "split_seed"),
        ("target", {"data.marks": "{runs}/shadow"}, "no Mark at"),
        ("target", {"model.clean_run": "{runs}/marked"}, "was trained with Marks"),
        ("target", {"model.clean_run": "{runs}/clean"}, "has lr 0.03, and this run None"),
    ],
)
def test_a_fault_is_one_line(
    config, settings, message, runs, tiny_flags, tmp_path, monkeypatch, capsys
):
    settings = {name: value.format(runs=runs) for name, value in settings.items()}
    monkeypatch.setattr(
        sys, "argv", ["plainsight", "fit", *tiny_flags(config, tmp_path, **settings)]
    )
    with pytest.raises(SystemExit) as stopped:
        main()
    [line] = capsys.readouterr().err.splitlines()
    assert stopped.value.code == 2
    assert message in line
    assert not (tmp_path / "metrics.json").exists()


def test_a_mark_changes_training_and_an_empty_one_does_not(fit, runs, tmp_path):
    mark = Mark.load(runs / "trigger")
    replace(mark, changes=0 * mark.changes).save(tmp_path / "empty")
    fit("target", tmp_path / "run", data__marks=tmp_path / "empty", model__lr=0.03)
    clean, empty, marked = (
        next(load_checkpoint(folder).network.parameters())
        for folder in (runs / "clean", tmp_path / "run", runs / "marked")
    )
    assert clean.equal(empty) and not clean.equal(marked)
