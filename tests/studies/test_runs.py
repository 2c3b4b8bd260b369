import json
import multiprocessing
import os
import signal

import pytest
import torch

from plainsight.errors import PlainsightError
from plainsight.studies.runs import fit_in_child


@pytest.mark.parametrize("config", ["shadow", "trigger"])
def test_a_killed_run_resumes_to_the_same_result(config, runs, tiny_flags, tmp_path):
    settings = {"trainer.max_epochs": 16, "data.batch_size": 4, "trainer.limit_train_batches": 6}
    if config == "trigger":
        settings |= {"model.shadow": runs / "shadow", "model.tolerance": 0}
    arguments = tiny_flags(config, tmp_path, **settings)
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    expected = fit_in_child(arguments, whole, threads=1)
    others = set(multiprocessing.active_children())

    def kill(done, most):
        if done == 2:
            [child] = set(multiprocessing.active_children()) - others
            os.kill(child.pid, signal.SIGKILL)

    with pytest.raises(PlainsightError, match=r"killed .*log\.txt"):
        fit_in_child(arguments, killed, threads=1, progress=kill)
    assert not {"model.ckpt", "mark.safetensors", "metrics.json"} & {
        p.name for p in killed.iterdir()
    }

    epochs = []
    resumed = fit_in_child(arguments, killed, threads=1, progress=lambda *at: epochs.append(at[0]))
    assert resumed == expected
    assert epochs[0] > 1
    weights = [torch.load(run / "model.ckpt")["state_dict"] for run in (whole, killed)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_childs_fault_reaches_the_parent(tiny_flags, tmp_path):
    with pytest.raises(PlainsightError, match="no data source 'nowhere'"):
        fit_in_child(tiny_flags("shadow", tmp_path, data__source="nowhere"), tmp_path)


def test_a_child_ignores_the_slurm_job_around_it(tiny_flags, tmp_path):
    slurm = {"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_NODEID": "0"}
    metrics = fit_in_child(tiny_flags("shadow", tmp_path), tmp_path, environment=slurm)
    assert metrics == json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["world_size"] == 1
