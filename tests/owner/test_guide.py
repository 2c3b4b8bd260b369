"""The guide's commands, as an owner types them."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from PIL import Image

from tests.owner.world import picture

ROOT = Path(__file__).parents[2]


def plainsight(line, folder):
    command = [sys.executable, ROOT / "cli.py", *shlex.split(line)[1:]]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_from_photos_to_a_verified_report(tmp_path, monkeypatch):
    (tmp_path / "photos").mkdir()
    for number in range(12):
        photo = Image.fromarray(picture(number)).resize((300, 200), Image.Resampling.BICUBIC)
        photo.effect_spread(9).save(tmp_path / "photos" / f"bird {number}.JPG", quality=92)
    network = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    torch.onnx.export(network, torch.zeros(1, 3, 32, 32), tmp_path / "model.onnx", dynamo=False)

    guide, said = (ROOT / "docs" / "guide.md").read_text(), {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines():
        done = plainsight(line, tmp_path)
        assert done.returncode == 0, done.stderr
        said[line.split()[1]] = done.stdout
        if not (tmp_path / "downloads").exists():
            shutil.copytree(tmp_path / "publish", tmp_path / "downloads")
    assert "Marked 12 images" in said["mark"]
    assert "12 of 12 files carry the mark" in said["check"]
    assert said["audit"].strip() in said["verify"]

    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[0], {})


def test_a_label_stays_text_and_an_error_is_one_line(photos, tmp_path):
    assert not plainsight(f"p mark {photos} --label 007 --key null --out 1e3", tmp_path).returncode
    assert b'"labels": ["007"]' in (tmp_path / "null").read_bytes()
    done = plainsight("p audit --key nothing --suspect m:f --out o --dry-run", tmp_path)
    assert (done.returncode, done.stderr) == (2, "error: there is no key at nothing\n")
