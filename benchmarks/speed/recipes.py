"""Time to an accuracy, and time to a trigger, beside the usual and the paper's recipes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed.harness import Bench, Row, ratios
from benchmarks.speed.stock import own_process, stock_until
from benchmarks.speed.stopwatch import Stopwatch, fit
from plainsight.datamodules.loading import load_source

EPOCHS = 6
PEER_PATIENCE = 3.5
LITERAL_EPOCHS, TIMED_EPOCHS = 1000, 8


def rows(bench: Bench) -> Iterator[Row]:
    load_source(bench.data)
    fit(bench, "shadow", {"trainer.max_steps": 1, "trainer.limit_val_batches": 0})  # Late imports.
    shadow = bench.folder()
    yield _accuracy(bench, shadow)
    yield _trigger(bench, shadow)


def _accuracy(bench: Bench, folder: Path) -> Row:
    """Our whole command, against the peer's training alone. One run each: they are long."""
    start = bench.clock()
    settings = {"trainer.max_epochs": EPOCHS, "trainer.default_root_dir": folder}
    accuracy = fit(bench, "shadow", settings)["accuracy"]
    ours = bench.clock() - start
    with own_process() as peer:
        theirs, best = peer.submit(stock_until, bench, accuracy, PEER_PATIENCE * ours).result()
    note = f"{accuracy:.1f}% in {ours:.0f} s against {theirs:.0f} s"
    if best < accuracy:
        note += f"; a lower bound: the peer was stopped at {best:.1f}%"
    return Row(
        "Time to an accuracy / the usual recipe, stock", [theirs / ours], at_least=3, note=note
    )


def _trigger(bench: Bench, shadow: Path) -> Row:
    """Our whole command, against the literal config's steps alone, in the same precision."""
    results: dict[str, Any] = {}

    def literal() -> float:
        watch = Stopwatch(bench, 1, TIMED_EPOCHS)
        limits = {"trainer.max_epochs": watch.last_step, "trainer.limit_val_batches": 0}
        fit(bench, "trigger_literal", {"model.shadow": shadow} | limits, watch)
        return watch.seconds * LITERAL_EPOCHS / TIMED_EPOCHS

    def default() -> float:
        return bench.seconds(
            lambda: results.update(fit(bench, "trigger", {"model.shadow": shadow}))
        )

    theirs, ours = bench.in_turns(literal, default)
    note = (
        f"extrapolated from {TIMED_EPOCHS} epochs; ours gives the (clean) shadow "
        f"{results['clean_asr']:.1f}% ASR, and {results['clean_asr_x1']:.1f}% at ×1"
    )
    name = "Making the trigger / the literal 1000 epochs"
    return Row(name, ratios(theirs, ours), at_least=50, note=note)
