"""A study beside its runs as separate `fit` commands, one after another on all the cores.

The separate commands get the benefit of the doubt: they too train shared stages only once.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.harness import Bench, Row, ratios
from plainsight.files import write_json
from plainsight.studies.study import load_study
from plainsight.studies.sweep import Sweep

SETTINGS = {
    "count": 25,
    "data.fraction": 0.1,
    "data.test_fraction": 0.1,
    "classifiers.trainer.max_epochs": 3,
    "trigger.trainer.max_epochs": 10,
}
GRID = {"method": ["trigger", "badnets-d", "mib"]}
MOST_REPEATS = 2  # A round takes a minute.


def rows(bench: Bench) -> Iterator[Row]:
    study = bench.scratch / "study.yaml"
    write_json(study, {"settings": SETTINGS | {"dataset": bench.data}, "grid": GRID})

    def together() -> None:
        _command("sweep", study, "--out", bench.folder())

    def apart() -> None:
        out = bench.folder()
        for stage in Sweep.plan(load_study(study), out, out, {}).work().values():
            if stage.config:
                _command("fit", *stage.arguments, f"--trainer.default_root_dir={stage.folder}")

    Sweep.plan(load_study(study), bench.scratch, bench.scratch, {}).work()  # Decodes the data.
    bench = replace(bench, repeats=min(bench.repeats, MOST_REPEATS))
    fast, slow = bench.in_turns(lambda: bench.seconds(together), lambda: bench.seconds(apart))
    note = f"3 cells, 8 short runs: {min(fast):.0f} s and {min(slow):.0f} s"
    yield Row("A study, against separate commands", ratios(slow, fast), at_least=2, note=note)


def _command(*arguments: str | Path) -> None:
    command = [sys.executable, "-m", "plainsight", *arguments]
    environment = os.environ | {"WANDB_MODE": "disabled"}
    subprocess.run(command, check=True, capture_output=True, env=environment)
