"""`audit` beside the suspect's own throughput, on this machine and over HTTP."""

import multiprocessing
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.speed import paced_server
from benchmarks.speed.harness import Bench, Row, ratios
from plainsight.audit.suspects.function import FunctionSuspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.marks.key import Terms
from plainsight.marks.keyed import OwnClass, make_key, study_secret
from plainsight.networks import build_network
from plainsight.networks.checkpoint import describe, load_checkpoint
from plainsight.owner import audit

CLASSES = tuple("0123456789")
USUAL = 5000


def rows(bench: Bench) -> Iterator[Row]:
    key = saved_key(bench, side=32)
    run_audit(bench, key, instant(), 1000)  # Imports are the command's start, not its speed.
    for name, queries in (("small", USUAL), ("resnet18", 1000)):
        network, path = build_network(name, len(CLASSES)).eval(), bench.folder() / "model.ckpt"
        torch.save(
            describe(name, CLASSES, (32, 32), {}) | {"state_dict": network.state_dict()}, path
        )
        own = partial(_bare_loop, bench, path, queries)
        ours = partial(_throughput, bench, key, str(path), queries)
        yield _share(bench, f"`audit`, {name} checkpoint, {queries:,} queries", ours, own)

    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    server = context.Process(target=paced_server.serve, args=(ports,), daemon=True)
    server.start()
    port, waiting = ports.get(), replace(bench, clock=time.perf_counter)  # Waits use no CPU.
    for protocol, queries in (("torchserve", 1000), ("open-inference", USUAL)):
        url = f"http://127.0.0.1:{port}{paced_server.ROUTES[protocol]}"
        own = partial(paced_server.own_throughput, port, protocol, SuspectOptions.concurrency)
        ours = partial(_throughput, waiting, key, url, queries, protocol=protocol)
        yield _share(bench, f"`audit`, {protocol}, {queries:,} queries", ours, own)
    server.terminate()

    work = [partial(run_audit, bench, key, instant(), size) for size in (USUAL, 10 * USUAL)]
    usual, large = bench.in_turns(*(partial(bench.seconds, each) for each in work))
    note = f"{1e6 * min(large) / (10 * USUAL):.0f} µs a query, with a suspect that takes no time"
    name = "`audit`, 50,000 queries over 5,000"
    yield Row(f"{name}, time", ratios(large, usual), at_most=10, note=note)
    least, most = map(_peak_bytes, work)
    yield Row(f"{name}, memory", [most / least], at_most=10, note=f"{most / 1e6:.0f} MB")


def saved_key(bench: Bench, side: int) -> Path:
    pixels = np.random.default_rng(0).integers(0, 256, (300, side, side, 3), np.uint8)
    own = OwnClass(pixels, lambda index: (f"{index}.png", "0" * 64))
    path = bench.folder() / "owner.key"
    make_key({"0": own}, 250, Terms(16, USUAL, 4), secret=study_secret("speed")).save(path)
    return path


def instant() -> FunctionSuspect:
    """Ten scores that are merely some of the image's pixels."""
    return FunctionSuspect(lambda images: images[:, 16, 8:18, 0] / 16 + images[:, 8, 8:18, 1], "")


def run_audit(
    bench: Bench, key: Path, suspect: Any, queries: int, **flags: Any
) -> tuple[Path, int]:
    """The evidence and the queries sent. The mapping is given, so that no suspect ends it early."""
    out = bench.folder()
    with redirect_stderr(StringIO()):
        sent = audit(
            key=key, suspect=suspect, out=out, queries=queries, mapping={"0": ["0"]}, **flags
        )
    return out, sent.queries


def _throughput(bench: Bench, key: Path, suspect: str, queries: int, **flags: Any) -> float:
    start = bench.clock()
    _, sent = run_audit(bench, key, suspect, queries, **flags)
    return sent / (bench.clock() - start)


@torch.inference_mode()
def _bare_loop(bench: Bench, path: Path, queries: int) -> float:
    """Loads the network, as the audit must, and runs it on ready-made batches."""
    images = torch.rand(queries, 3, 32, 32).to(memory_format=torch.channels_last)
    start, network = bench.clock(), load_checkpoint(path).network
    for batch in images.split(128):
        network(batch)
    return queries / (bench.clock() - start)


def _share(bench: Bench, name: str, ours: Callable[[], float], own: Callable[[], float]) -> Row:
    audited, alone = bench.in_turns(ours, own)
    note = f"of the suspect's own {np.median(alone):,.0f} images a second"
    return Row(name, ratios(audited, alone), at_least=0.9, note=note)


def _peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
