"""How decoding and one epoch of `fit` grow from 50,000 to 500,000 training images."""

import io
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.speed.harness import Bench, Row
from plainsight.datamodules.loading import load_source

SHARD = 10_000
USUAL, LARGE = 5, 50


def rows(bench: Bench) -> Iterator[Row]:
    shard = _write_shard(bench)
    usual, large = _fit(bench, shard, USUAL), _fit(bench, shard, LARGE)
    for name, unit, before, after in zip(
        ("time", "memory"), ("s", "GB"), usual, large, strict=True
    ):
        note = f"{after:.1f} against {before:.1f} {unit}"
        yield Row(f"fit, 500,000 / 50,000 images: {name}", [after / before], at_most=10, note=note)


def _write_shard(bench: Bench) -> Path:
    train, cells = load_source(bench.data).train, []
    indices = [number * len(train) // SHARD for number in range(SHARD)]
    for index in indices:
        file = io.BytesIO()
        Image.fromarray(train.pixels[index]).save(file, "PNG")
        cells.append({"bytes": file.getvalue()})
    path = bench.folder() / "shard.parquet"
    pq.write_table(pa.table({"img": cells, "label": train.labels[indices]}), path)
    return path


def _fit(bench: Bench, shard: Path, copies: int) -> tuple[float, float]:
    """Seconds and peak gigabytes, mapped files included, of the command from an empty cache."""
    source = bench.folder()
    for name in ["test", *(f"train-{number}" for number in range(copies))]:
        (source / f"{name}.parquet").hardlink_to(shard)
    command = [sys.executable, "-m", "plainsight", "fit", f"--data.source={source}"]
    command += ["--model.network=strided", "--trainer.max_epochs=1", "--trainer.accelerator=cpu"]
    command += [f"--trainer.default_root_dir={bench.folder()}"]
    variables = os.environ | {"PLAINSIGHT_CACHE": str(bench.folder()), "WANDB_MODE": "offline"}
    start = time.perf_counter()
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
