"""Opening a source that is already in the cache."""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.speed.harness import Bench, Row
from plainsight.datamodules.loading import load_source

OPEN_AND_READ = """
import sys
from plainsight.datamodules.loading import load_source
source = load_source(sys.argv[1])
source.train.pixels.max(), source.test.pixels.max()
"""


def rows(bench: Bench) -> Iterator[Row]:
    load_source(bench.data)
    command = [sys.executable, "-c", OPEN_AND_READ, bench.data]
    [seconds] = bench.in_turns(lambda: bench.seconds(lambda: subprocess.run(command, check=True)))
    note = "a new interpreter, its imports, and reading every pixel"
    yield Row("Opening the data a second time", seconds, "s", at_most=1, note=note)
