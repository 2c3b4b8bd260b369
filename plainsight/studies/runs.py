"""Starting `fit` as a child run: one Trainer in one process with one folder.

Children are forked from a server that has imported torch once, which saves seconds on each.
"""

import json
import multiprocessing
import os
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from plainsight.errors import PlainsightError

CONFIGS = Path(__file__).parent.parent / "configs"
LOG_FILE = "log.txt"

Progress = Callable[[int, int], None]
"""Told the epochs that are done, and the most that there will be."""


def shipped_config(argument: str) -> str:
    """Outside a checkout, `configs/NAME.yaml` still names the shipped file."""
    shipped = CONFIGS.parent / argument
    if argument.startswith("configs/") and not Path(argument).exists() and shipped.is_file():
        return str(shipped)
    return argument


def flags(config: str, settings: Mapping[str, Any]) -> list[str]:
    """The flags for a shipped config, such as "target", and settings like {"data.source": ...}."""

    def text(value: Any) -> str:
        return str(value) if isinstance(value, str | Path) else json.dumps(value, default=str)

    return [f"--config={CONFIGS / config}.yaml", *(f"--{k}={text(v)}" for k, v in settings.items())]


def start_server() -> None:
    """Returns at once, so a caller can do its own slow work while the server imports torch."""
    forkserver.set_forkserver_preload(["plainsight.cli.trainer", "torch._dynamo"])
    forkserver.ensure_running()


def fit_in_child(
    arguments: Sequence[str],
    folder: Path,
    *,
    threads: int | None = None,
    environment: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Run or resume `fit` on one device, wait for it, and return its metrics.

    Several threads may each call this at once. The child's output goes to `folder/log.txt`.
    """
    start_server()
    context = multiprocessing.get_context("forkserver")
    folder.mkdir(parents=True, exist_ok=True)
    # Lightning takes a job of this name for an interactive one, and leaves SLURM's ranks alone.
    variables = {**os.environ, "SLURM_JOB_NAME": "interactive", **(environment or {})}
    ours, theirs = context.Pipe()
    child = context.Process(
        target=_child, args=(list(arguments), folder, threads, variables, theirs), daemon=True
    )
    child.start()
    theirs.close()
    try:
        while (message := ours.recv())[0] == "progress":
            if progress:
                progress(*message[1])
        child.join()
    except (EOFError, ConnectionError):
        message = ("failed", "the run was killed")
    finally:
        ours.close()
        child.kill()
    if message[0] == "failed":
        raise PlainsightError(f"{message[1]} (see {folder / LOG_FILE})")
    return message[1]


def _child(
    arguments: list[str],
    folder: Path,
    threads: int | None,
    variables: dict[str, str],
    parent: Connection,
) -> None:
    os.environ.clear()
    os.environ.update(variables)
    log = os.open(folder / LOG_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, sys.stdout.fileno())
    os.dup2(log, sys.stderr.fileno())
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    try:
        import torch
        from pytorch_lightning.callbacks import LambdaCallback

        from plainsight.cli.trainer import run

        def report(trainer: Any, _: Any) -> None:
            parent.send(("progress", (trainer.current_epoch + 1, trainer.max_epochs)))

        if threads:
            torch.set_num_threads(threads)
        own = [f"--trainer.default_root_dir={folder}", "--trainer.devices=1"]
        own.append("--trainer.enable_progress_bar=false")
        metrics = run(["fit", *arguments, *own], [LambdaCallback(on_train_epoch_end=report)])
        parent.send(("done", metrics))
    except Exception as error:
        traceback.print_exc()
        expected = isinstance(error, PlainsightError | OSError)
        parent.send(("failed", str(error) if expected else repr(error)))


def _end_with(parent: Connection) -> None:
    """The parent sends nothing, so this wakes only when it is gone. An orphan would go on
    writing to a folder that the next attempt resumes in."""
    parent.poll(None)
    os._exit(1)
