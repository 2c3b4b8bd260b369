"""`plainsight mark` on 12-megapixel JPEGs, beside Pillow opening and saving them."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from benchmarks.speed.harness import Bench, Row, ratios
from plainsight.photos.parallel import worker_count

PHOTOS = 50
SIZE = (4000, 3000)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def rows(bench: Bench) -> Iterator[Row]:
    folder = bench.folder()
    photo = made_up_photo(SIZE, seed=0)
    for index in range(PHOTOS):
        ImageChops.offset(photo, 77 * index, 53 * index).save(folder / f"{index}.jpg", quality=92)

    workers = worker_count()
    memory = []

    def ours() -> float:
        cost = run_mark(bench, folder, PHOTOS)
        memory.append(cost.gigabytes / workers)
        return cost.seconds

    marking, loop, threads = bench.in_turns(
        ours,
        lambda: _open_and_save(bench, folder, 1),
        lambda: _open_and_save(bench, folder, workers),
    )
    name = f"`mark`, {PHOTOS} JPEGs of 12 MP"
    note = "the whole command: start, thumbnails, key, marking and preview"
    yield Row(f"{name}, over a Pillow loop", ratios(marking, loop), at_most=1.5, note=note)
    yield Row(f"{name}, over Pillow in {workers} threads", ratios(marking, threads), at_most=1.5)
    yield Row(f"{name}, memory a worker", memory, "GB", at_most=1)


def made_up_photo(size: tuple[int, int], seed: int) -> Image.Image:
    """Detail at every scale, and grain. At 12 MP and quality 92 it takes 3 to 4 MB."""
    random = np.random.default_rng(seed)
    total = 125 + 3 * random.standard_normal((size[1], size[0], 1), np.float32).repeat(3, axis=2)
    for side, spread in ((4, 30), (16, 18), (100, 10), (600, 8)):
        side = min(side, *size)
        noise = random.normal(size=(side, side, 1)) + 0.4 * random.normal(size=(side, side, 3))
        layer = Image.fromarray((128 + spread * noise).clip(0, 255).astype(np.uint8))
        total += np.asarray(layer.resize(size, Image.Resampling.BICUBIC)) - np.float32(128)
    return Image.fromarray(total.clip(0, 255).astype(np.uint8))


def run_mark(bench: Bench, folder: Path, count: int) -> Cost:
    scratch = bench.folder()
    command = [sys.executable, "-m", "plainsight", "mark", str(folder), "--label", "photo"]
    command += ["--key", str(scratch / "owner.key"), "--out", str(scratch / "out")]
    start = bench.clock()
    process = subprocess.Popen([*command, "--count", str(count)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = bench.clock() - start
    if status or len(list((scratch / "out").iterdir())) != count:
        raise RuntimeError("`mark` did not mark every photo")
    if bench.clock is time.process_time:  # Which leaves a child's time out.
        seconds = usage.ru_utime + usage.ru_stime
    return Cost(seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))


def _open_and_save(bench: Bench, folder: Path, workers: int) -> float:
    out = bench.folder()

    def copy(path: Path) -> None:
        with Image.open(path) as image:
            image.save(out / path.name, quality="keep")

    with ThreadPoolExecutor(workers) as pool:
        return bench.seconds(lambda: list(pool.map(copy, folder.iterdir())))
