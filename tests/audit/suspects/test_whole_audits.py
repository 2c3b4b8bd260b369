"""The `audit` command, through each way of reaching a suspect."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from plainsight.audit.suspects.manual import AnswersNeeded
from plainsight.networks import load_checkpoint
from plainsight.owner import audit, mark, verify
from tests.audit.suspects.servers import ROUTES, TEMPLATE, checksum_labels, decode

TOKEN = "sesame-1234"
# The loopback servers' labels tell nothing of the images, so none could be learned.
MAPPING = {"cat": ["0", "1", "2", "3"]}


@pytest.fixture(scope="module")
def marked(tiny_source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("owner")
    settings = {"label": "cat", "count": 10, "strength": 16, "queries": 400, "rounds": 2}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("plainsight.marks.keyed.secrets", SimpleNamespace(token_bytes=bytes))
        mark(tiny_source / "train/cat", key=folder / "owner.key", out=folder / "out", **settings)
    return folder / "owner.key"


@pytest.fixture
def key(marked, tmp_path):
    """A copy, with a ledger of its own."""
    return shutil.copy(marked, tmp_path)


def command(key, suspect, out, *flags):
    named = ["--key", key, "--suspect", suspect, "--out", out, *flags]
    return [sys.executable, "-m", "plainsight", "audit", *map(str, named)]


def outcome(folder):
    verdict = verify(folder).verdict
    assert verdict.verdict != "inconclusive"
    return verdict.verdict, verdict.p_value, verdict.ranks, verdict.queries


def asked(folder):
    return [json.loads(line)[0] for line in (folder / "replies.jsonl").read_text().splitlines()]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("served", [False, True], ids=["onnx", "mlserver"])
def test_one_model_gives_one_verdict(runs, key, tmp_path, request, served):
    saved, onnx_path = load_checkpoint(runs / "clean"), tmp_path / "model.onnx"
    example = torch.zeros(1, 3, *saved.image_size)
    axes = {"input_names": ["images"], "dynamic_axes": {"images": {0: "batch"}}}
    torch.onnx.export(saved.network, (example,), onnx_path, dynamo=False, **axes)
    (tmp_path / "labels.txt").write_text("\n".join(saved.classes))
    other, flags = onnx_path, ["--labels", tmp_path / "labels.txt"]
    if served:
        other = request.getfixturevalue("mlserver")(onnx_path, [-1, *example.shape[1:]])
        flags += ["--protocol", "open-inference"]

    first, second, mapping = tmp_path / "first", tmp_path / "second", {"cat": ["cat"]}
    audit(key=key, suspect=str(runs / "clean"), out=first, mapping=mapping, tests=2)
    subprocess.run(
        command(key, other, second, "--mapping", json.dumps(mapping), *flags), check=True
    )
    assert outcome(first) == outcome(second)
    assert asked(first) == asked(second)


@pytest.mark.parametrize("protocol", ROUTES)
def test_faults_and_a_kill_change_nothing(serve, key, tmp_path, monkeypatch, protocol):
    monkeypatch.setenv("PLAINSIGHT_TOKEN", TOKEN)
    (tmp_path / "template.yaml").write_text(TEMPLATE)
    calm, stormy, out = serve(protocol), serve(protocol), tmp_path / "stormy"
    settings = {"protocol": protocol, "template": tmp_path / "template.yaml", "batch_size": 2}
    audit(key=key, suspect=calm.url, out=tmp_path / "calm", mapping=MAPPING, **settings)
    flags = [each for name, value in settings.items() for each in (f"--{name}", value)]
    run = command(key, stormy.url + "?k={token}", out, "--mapping", json.dumps(MAPPING), *flags)

    faults = {5: "drop", 9: (429, "", {"Retry-After": "0"}), 14: (503, ""), 40: (401, TOKEN)}
    waiting = threading.Barrier(5, timeout=60)

    def fault(request):
        if request.number < 100:
            return faults.get(request.number)
        waiting.wait()  # With all four connections held, each earlier reply has been handed on.
        return "hang"

    stormy.fault = fault
    expired = subprocess.run(run, capture_output=True, text=True)
    assert expired.returncode == 2 and "renew the token" in expired.stderr
    with subprocess.Popen(run) as process:
        waiting.wait()
        process.send_signal(signal.SIGKILL)
    assert not (out / "verdict.json").exists()
    stormy.fault = lambda request: None
    finished = subprocess.run(run, capture_output=True, text=True, check=True)

    assert outcome(out) == outcome(tmp_path / "calm")
    assert sorted(stormy.answered) == sorted(set(calm.answered))
    assert TOKEN not in expired.stderr + finished.stdout + finished.stderr
    assert not [path for path in out.iterdir() if TOKEN.encode() in path.read_bytes()]


def test_answers_by_sheet(serve, key, tmp_path):
    settings = {"key": key, "mapping": MAPPING, "labels_only": True}
    audit(suspect=serve("torchserve").url, protocol="torchserve", out=tmp_path / "url", **settings)
    for number in (1, 2, 3, 4):
        with pytest.raises(AnswersNeeded, match=f"round-0{number}") as raised:
            audit(suspect=f"manual:{tmp_path / 'sheets'}", out=tmp_path / "sheet", **settings)
        files = list(raised.value.path.parent.glob("*.png"))
        labels = checksum_labels(np.stack([decode(file.read_bytes()) for file in files]))
        rows = [("image", "label"), *zip((file.name for file in files), labels, strict=True)]
        with raised.value.path.open("w", encoding="utf-8-sig", newline="") as sheet:
            csv.writer(sheet, delimiter=";").writerows(rows)
    audit(suspect=f"manual:{tmp_path / 'sheets'}", out=tmp_path / "sheet", **settings)
    assert outcome(tmp_path / "sheet") == outcome(tmp_path / "url")
