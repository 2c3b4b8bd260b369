"""A dishonest accuser changes the evidence, and then seals it again as best they can."""

import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from plainsight.audit.evidence import SEALED
from plainsight.errors import PlainsightError
from plainsight.files import write_json
from plainsight.marks.key import Key
from plainsight.owner import verify


def edit(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def reseal(folder):
    files = [path for path in folder.iterdir() if path.name != "verdict.json"]
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    edit(folder / "verdict.json", files={name: digests[name] for name in SEALED if name in digests})


def rekey(folder, change):
    key = change(Key.load(folder / "owner.key"))
    (folder / "owner.key").write_bytes(key.to_bytes())
    edit(folder / "settings.json", commitment=key.commitment)


def other_candidates(key):
    first, *rest = key.lineup.groups
    groups = (replace(first, candidates=-first.candidates), *rest)
    return replace(key, lineup=replace(key.lineup, groups=groups))


def swap(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def add_reply(folder):
    with (folder / "replies.jsonl").open("a") as file:
        file.write(json.dumps(["0" * 64, '"bird"']) + "\n")


def drop_reply(folder):
    lines = (folder / "replies.jsonl").read_text().splitlines(keepends=True)
    (folder / "replies.jsonl").write_text("".join(lines[:-1]))


FORGERIES = {
    "p-value": lambda folder: edit(folder / "verdict.json", p_value=1e-12),
    "verdict": lambda folder: edit(folder / "verdict.json", verdict="not detected"),
    "level": lambda folder: edit(folder / "reveal.json", level=0.5),
    "outside value": lambda folder: edit(folder / "reveal.json", outside="mine"),
    "candidates": lambda folder: rekey(folder, other_candidates),
    "draw": lambda folder: rekey(folder, lambda key: replace(key, secret=b"another")),
    "carriers": lambda folder: save_file(
        {"carriers": np.zeros((3, 32, 32, 3), np.uint8)}, folder / "carriers.safetensors"
    ),
    "plan": lambda folder: edit(folder / "settings.json", plan={"queries": 900}),
    "nonsense": lambda folder: edit(folder / "settings.json", plan=7),
    "replies": lambda folder: swap(folder / "replies.jsonl", "other", "bird"),
    "a reply more": add_reply,
    "a reply less": drop_reply,
    "banner": lambda folder: swap(folder / "report.html", "<main>", "<h1>Guilty</h1><!--<main>"),
    "report": lambda folder: swap(folder / "report.html", "never clears", "clears"),
}


def test_every_forgery_is_refused_also_when_resealed(evidence):
    whole = {path: path.read_bytes() for path in evidence.iterdir()}
    reseal(evidence)
    assert verify(evidence).verdict.verdict == "detected"
    for name, forge in FORGERIES.items():
        forge(evidence)
        for _ in range(2):
            with pytest.raises(PlainsightError):
                pytest.fail(f"{name} passed: {verify(evidence)}")
            reseal(evidence)
        (evidence / "carriers.safetensors").unlink(missing_ok=True)
        for path, content in whole.items():
            path.write_bytes(content)


def test_any_changed_byte_or_missing_file_is_refused(evidence):
    for path in list(evidence.iterdir()):
        whole = path.read_bytes()
        place = whole.rindex(b"e")
        path.write_bytes(whole[:place] + b"f" + whole[place + 1 :])
        with pytest.raises(PlainsightError):
            verify(evidence)
        path.unlink()
        with pytest.raises((PlainsightError, FileNotFoundError)):
            verify(evidence)
        path.write_bytes(whole)


def test_a_second_verdict_cannot_be_slipped_in(evidence):
    swap(evidence / "verdict.json", '{\n  "verdict"', '{"p_value": 1e-12,\n  "verdict"')
    with pytest.raises(PlainsightError, match="verdict"):
        verify(evidence)


def test_stored_evidence_of_version_1_still_verifies():
    stored = Path(__file__).parent / "stored" / "v1"
    assert verify(stored).verdict.verdict == "detected"
    assert len(Key.load(stored).chosen) == 3


def test_evidence_must_be_for_the_published_commitment(evidence, marked):
    assert verify(evidence, commitment=marked.commitment.upper()).commitment == marked.commitment
    with pytest.raises(PlainsightError, match="another commitment"):
        verify(evidence, commitment="0" * 64)


def test_verify_needs_neither_torch_nor_a_network(evidence):
    barred = "import sys; sys.modules.update(torch=None, httpx=None)"
    code = f"{barred}; from plainsight.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "verify", evidence], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"accuser's word" in done.stdout
