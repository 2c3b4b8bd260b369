"""Real sweeps on a tiny data set: child runs, failures, kills, GPUs' slots and SLURM."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import wait
from threading import Barrier
from types import SimpleNamespace

import pytest
import yaml

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.wrappers import LabelsOnly
from plainsight.audit.verdict import audit_in_memory
from plainsight.cli.report import report
from plainsight.cli.sweep import sweep
from plainsight.errors import PlainsightError
from plainsight.marks.key import Key
from plainsight.studies import workers

SETTINGS = {
    "count": 3,
    "data.batch_size": 16,
    "trainer.accelerator": "cpu",
    "trainer.max_epochs": 2,
    "classifiers.model.lr": 0.03,
}


def write_study(folder, settings=None, **rest):
    content = {"settings": SETTINGS | (settings or {}), **rest}
    (folder / "study.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return str(folder / "study.yaml")


def finished(out):
    files = [*out.glob("runs/*/metrics.json"), *out.glob("runs/*/result.json")]
    return {path.parent.name: path.stat().st_mtime_ns for path in files}


@pytest.fixture(scope="module")
def swept(tiny_source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    figures = [{"kind": kind} for kind in ("bars", "examples", "features")]
    study = write_study(folder, grid={"method": ["badnets-d", "trigger"]}, figures=figures)
    sweep(study, out=folder / "out", data=str(tiny_source))
    return SimpleNamespace(study=study, out=folder / "out")


def test_the_report_holds_what_the_runs_measured(swept):
    report(swept.out)
    with (swept.out / "results.csv").open() as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    assert list(rows) == ["clean", "badnets-d", "trigger"]
    for path in swept.out.glob("runs/marked-*/metrics.json"):
        metrics = json.loads(path.read_text())
        row = rows[metrics["marks"][0]["method"]]
        for name in ("accuracy", "cad", "asr", "clean_asr"):
            assert float(row[name]) == metrics[name]
        assert float(row["accuses_clean"]) == 100 * metrics["clean_passes_paper_test"]
        assert float(rows["clean"]["accuracy"]) == metrics["clean_accuracy"]
    assert rows["clean"]["asr"] == rows["trigger"]["clean_asr"]
    assert (rows["trigger"]["source"], rows["trigger"]["target"]) == ("dog", "cat")
    assert len(list(swept.out.glob("figures/*.png"))) == 4


def test_keyed_is_judged_by_the_owners_audit_of_both_models(tiny_source, tmp_path):
    study = write_study(tmp_path, {"method": "keyed", "data.image_size": 16})
    sweep(study, out=tmp_path, data=str(tiny_source))
    [result], [key] = tmp_path.glob("runs/*/result.json"), tmp_path.glob("runs/keyed-*")
    [owner] = json.loads(result.read_text())["owners"]
    for kind, accuses, p_value in [
        ("marked", "detected", "p_value"),
        ("clean", "accuses_clean", "clean_p_value"),
    ]:
        [run] = tmp_path.glob(f"runs/{kind}-*")
        verdict = audit_in_memory(Key.load(key), LabelsOnly(open_suspect(str(run))))
        assert owner[p_value] == verdict.p_value
        assert owner[accuses] == 100 * (verdict.verdict == "detected")


def test_several_owners_share_one_training_and_are_averaged(swept, tiny_source, tmp_path):
    study = write_study(tmp_path, {"owners": 2})
    shutil.copytree(swept.out / "runs", tmp_path / "runs")
    sweep(study, out=tmp_path, data=str(tiny_source))
    [cell] = json.loads((tmp_path / "study.json").read_text())["cells"]
    result = json.loads((tmp_path / cell["run"] / "result.json").read_text())
    first, second = (owner["psnr"] for owner in result["owners"])
    assert first != second
    assert result["measures"]["psnr"] == pytest.approx((first + second) / 2)


def test_a_finished_study_trains_nothing_and_imports_no_torch(swept, tiny_source):
    before = finished(swept.out)
    command = [sys.executable, "-X", "importtime", "-m", "plainsight", "sweep", swept.study]
    command += ["--out", swept.out, "--data", tiny_source]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "2 of 2 cells are done" in ended.stdout
    assert " torch" not in ended.stderr
    assert finished(swept.out) == before


def test_a_failed_cell_is_named_with_its_log_and_the_others_go_on(
    swept, tiny_source, tmp_path, capsys
):
    axis = {"greedy": {"count": 99}, "modest": {}}
    study = write_study(tmp_path, {"method": "badnets-d"}, grid={"owner": axis})
    with pytest.raises(PlainsightError, match="failed"):
        sweep(study, out=tmp_path / "out", data=str(tiny_source), runs=swept.out / "runs")
    [line] = capsys.readouterr().err.splitlines()
    [log] = [path for path in swept.out.glob("runs/*/log.txt") if str(path) in line]
    assert "owner=greedy" in line and "cannot mark 99" in log.read_text()
    report(tmp_path / "out")
    assert "Incomplete: 1 " in capsys.readouterr().out


def test_a_killed_sweep_resumes_to_the_same_result(swept, tiny_source, tmp_path):
    command = [sys.executable, "-m", "plainsight", "sweep", swept.study, "--workers", "1"]
    with subprocess.Popen([*command, "--out", tmp_path, "--data", tiny_source]) as process:
        while not list(tmp_path.glob("runs/marked-*/config.yaml")) and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    before = finished(tmp_path)
    sweep(swept.study, out=tmp_path, data=str(tiny_source))
    assert 0 < len(before) < len(finished(tmp_path))
    assert before.items() <= finished(tmp_path).items()
    for path in tmp_path.glob("runs/*/result.json"):
        assert path.read_text() == (swept.out / path.relative_to(tmp_path)).read_text()


def test_each_visible_gpu_gets_one_run_at_a_time_in_one_group(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    both, seen = Barrier(2, timeout=60), []

    def fit_in_child(arguments, folder, environment, **_):
        both.wait()
        seen.append((environment["CUDA_VISIBLE_DEVICES"], environment["WANDB_RUN_GROUP"]))
        both.wait()

    monkeypatch.setattr(workers, "fit_in_child", fit_in_child)
    stage = {"kind": "clean", "config": "target", "done": False, "arguments": []}
    pool = workers.LocalWorkers("Table 2", None)
    wait(pool.start([SimpleNamespace(folder=tmp_path / str(n), **stage) for n in range(4)]))
    pool.close()
    assert set(seen[:2]) == set(seen[2:]) == {("3", "Table 2"), ("5", "Table 2")}


# They stand in for SLURM: each job runs here, with the variables that SLURM sets.
SLURM = {
    "sbatch": """#!/bin/sh
here=$(dirname "$0") script=$(cat "$1")
grep -h '^#SBATCH --partition' "$1" >> "$here/asked"
export SLURM_JOB_ID=$$ SLURM_NTASKS=1 SLURM_PROCID=0 SLURM_LOCALID=0
(bash -c "$script"; echo "$$|COMPLETED|here" >> "$here/ended") >> "$here/log" 2>&1 &
echo "Submitted batch job $$"
""",
    "srun": '#!/bin/sh\nwhile [ "$2" != -u ]; do shift; done\nexec "$@"\n',
    "sacct": '#!/bin/sh\necho "JobID|State|NodeList"\ncat "$(dirname "$0")/ended" || true\n',
}


def test_slurm_runs_the_missing_stages_through_submitit(swept, tiny_source, tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    for name, script in SLURM.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(workers.SlurmWorkers, "poll_seconds", 0.05)
    study = write_study(tmp_path, {"method": "badnets-d"})
    ignored = shutil.ignore_patterns("marked-*", "result-*")
    shutil.copytree(swept.out, tmp_path / "out", ignore=ignored)
    options = {"out": tmp_path / "out", "data": str(tiny_source)}
    with pytest.raises(PlainsightError, match="partitoin"):
        sweep(study, slurm={"partitoin": "gpu"}, **options)
    sweep(study, slurm={"partition": "gpu"}, **options)
    [metrics] = tmp_path.glob("out/runs/marked-*/metrics.json")
    assert metrics.read_text() == (swept.out / metrics.relative_to(tmp_path / "out")).read_text()
    assert (tmp_path / "asked").read_text() == "#SBATCH --partition=gpu\n" * 2
