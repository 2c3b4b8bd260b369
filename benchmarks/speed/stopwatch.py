"""Timing training steps: of `fit`, of the peer and of a bare loop."""

import contextlib
import io
import itertools
import os
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from benchmarks.speed.harness import Bench
from plainsight.cli.trainer import run
from plainsight.datamodules.batches import Batches
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import halves
from plainsight.lightning_modules.recipe import Recipe
from plainsight.networks import build_network, mixed_precision
from plainsight.networks.allocator import reuse_freed_memory
from plainsight.studies.runs import flags


class Stopwatch(Callback):
    """Times `steps` steps, with their loading, after `warm_up` steps."""

    def __init__(self, bench: Bench, warm_up: int, steps: int) -> None:
        self.clock, self.warm_up, self.last_step = bench.clock, warm_up, warm_up + steps

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.after(trainer.global_step)

    def after(self, steps: int) -> None:
        if steps in (self.warm_up, self.last_step) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        if steps == self.warm_up:
            self.start = self.clock()
        elif steps == self.last_step:
            self.seconds = self.clock() - self.start


def fit(bench: Bench, config: str, settings: dict[str, Any], *callbacks: Callback) -> Any:
    """The `fit` command with its default callbacks, loggers and progress bar, out of sight."""
    os.environ["WANDB_MODE"] = "offline"
    defaults = {"data.source": bench.data, "trainer.default_root_dir": bench.folder()}
    defaults |= {"trainer.accelerator": "cpu", "trainer.devices": "1"}
    with contextlib.redirect_stdout(io.StringIO()):
        return run(["fit", *flags(config, defaults | settings)], callbacks)


def fit_seconds(bench: Bench, network: str, watch: Stopwatch, settings: dict[str, Any]) -> float:
    limits = {"trainer.max_steps": watch.last_step, "trainer.limit_val_batches": 0}
    fit(
        bench,
        "shadow",
        {"model.network": network, "trainer.max_epochs": -1} | limits | settings,
        watch,
    )
    return watch.seconds


def bare_seconds(bench: Bench, name: str, watch: Stopwatch, device: str = "cpu") -> float:
    """Our own network, batches and recipe with no Lightning. On a GPU it is compiled."""
    reuse_freed_memory()
    source, recipe = load_source(bench.data), Recipe()
    images = source.train[halves(source.train.labels)[0]]
    batches = Batches(images, seed=0, drop_last=True, device=device)
    network = build_network(name, len(source.classes)).to(device)
    if device == "cuda":
        torch.backends.cudnn.benchmark = True
        network.compile(mode="reduce-overhead")
    optimizer = recipe.build_optimizer(network.parameters())
    schedule = recipe.build_schedule(optimizer, watch.last_step)
    endless = itertools.chain.from_iterable(itertools.repeat(batches))
    for step, batch in enumerate(itertools.islice(endless, watch.last_step), start=1):
        optimizer.zero_grad()
        with mixed_precision(device):
            loss = recipe.loss(network, batch, len(source.classes))
        loss.backward()
        optimizer.step()
        schedule.step()
        watch.after(step)
    return watch.seconds
