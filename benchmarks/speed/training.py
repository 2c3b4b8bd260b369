"""Images a second in `fit`, beside stock Lightning and beside a bare loop."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from statistics import median

import torch

from benchmarks.speed.harness import Bench, Row, ratios
from benchmarks.speed.stock import own_process, stock_seconds
from benchmarks.speed.stopwatch import Stopwatch, bare_seconds, fit_seconds
from plainsight.networks.inference import has_bf16

BATCH = 128
WORKERS = min(8, os.cpu_count() or 1)


def rows(bench: Bench) -> Iterator[Row]:
    with own_process() as peer:
        yield from _small(bench, peer)
        for network in ("resnet18", "vgg16", "mobilenetv2"):
            yield from _large(bench, peer, network)
        yield from _gpu(bench, peer)


def _beside(name: str, steps: int, ours: list[float], theirs: list[float], target: float) -> Row:
    rates = [BATCH * steps / median(seconds) for seconds in (ours, theirs)]
    note = f"{rates[0]:,.0f} against {rates[1]:,.0f} images/s"
    return Row(name, ratios(theirs, ours), at_least=target, note=note)


def _small(bench: Bench, peer: Executor) -> Iterator[Row]:
    steps = 80
    watch = Stopwatch(bench, 5, steps)
    # Workers take cores from the network, so the peer gets the better of with and without.
    stock, ours, bare = bench.in_turns(
        lambda: min(
            peer.submit(stock_seconds, bench, "small", watch, workers).result()
            for workers in (0, max(1, WORKERS // 2))
        ),
        lambda: fit_seconds(bench, "small", watch, {}),
        lambda: bare_seconds(bench, "small", watch),
    )
    yield _beside("fit, small, CPU / stock Lightning", steps, ours, stock, 2.5)
    overheads = [100 * (ratio - 1) for ratio in ratios(ours, bare)]
    yield Row("Lightning, callbacks and logging / a bare loop", overheads, "%", at_most=5)


def _large(bench: Bench, peer: Executor, network: str) -> Iterator[Row]:
    steps = 4
    watch = Stopwatch(bench, 3, steps)  # The heap is still growing in the first steps.
    variants = {"fp32": ({"trainer.precision": "32-true"}, 1.5)}
    if has_bf16(torch.device("cpu")):
        variants["bf16"] = ({}, 2)
    stock, *ours = bench.in_turns(
        lambda: peer.submit(stock_seconds, bench, network, watch).result(),
        *(partial(fit_seconds, bench, network, watch, flags) for flags, _ in variants.values()),
    )
    for (kind, (_, target)), seconds in zip(variants.items(), ours, strict=True):
        yield _beside(
            f"fit, {network}, CPU, {kind} / stock Lightning", steps, seconds, stock, target
        )


def _gpu(bench: Bench, peer: Executor) -> Iterator[Row]:
    names = [f"fit, resnet18, GPU / {other}" for other in ("stock Lightning", "a bare loop")]
    if not torch.cuda.is_available():
        yield from (Row(name, [], note="no CUDA device") for name in names)
        return
    steps = 1000
    watch = Stopwatch(bench, 50, steps)
    settings = {"trainer.accelerator": "cuda", "model.compile": True}
    stock, ours, bare = bench.in_turns(
        lambda: peer.submit(stock_seconds, bench, "resnet18", watch, WORKERS, "cuda").result(),
        lambda: fit_seconds(bench, "resnet18", watch, settings),
        lambda: bare_seconds(bench, "resnet18", watch, "cuda"),
    )
    yield _beside(names[0], steps, ours, stock, 3)
    yield _beside(names[1], steps, ours, bare, 0.9)
