"""`--help` and `verify`, each in a new interpreter."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.speed.auditing import USUAL, instant, run_audit, saved_key
from benchmarks.speed.harness import Bench, Row
from plainsight.marks.lineup import MAX_SIDE


def rows(bench: Bench) -> Iterator[Row]:
    commands = {f"`{words}`": words.split() for words in ("--help", "mark --help", "audit --help")}
    for side in (32, MAX_SIDE):
        evidence, _ = run_audit(bench, saved_key(bench, side), instant(), USUAL)
        commands[f"`verify`, {USUAL:,} queries of {side} pixels"] = ["verify", str(evidence)]
    for name, arguments in commands.items():
        [seconds] = bench.in_turns(partial(_seconds, bench, arguments))
        yield Row(name, seconds, "s", at_most=0.5)


def _seconds(bench: Bench, arguments: list[str]) -> float:
    command = [sys.executable, "-m", "plainsight", *arguments]
    # This process's CPU time would leave the command's out.
    clock = (lambda: sum(os.times()[2:4])) if bench.clock is time.process_time else bench.clock
    start = clock()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return clock() - start
