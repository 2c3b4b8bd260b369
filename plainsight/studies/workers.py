"""Where stages run: on this machine's GPUs or cores, or as SLURM job arrays."""

import os
import traceback
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Any, Protocol

import torch
from filelock import FileLock

from plainsight.cores import usable_cores
from plainsight.errors import PlainsightError
from plainsight.files import write_text
from plainsight.studies.cell_result import write_result
from plainsight.studies.plan import Stage
from plainsight.studies.runs import LOG_FILE, Progress, fit_in_child

MAX_ARRAY_SIZE = 1000  # What SLURM allows unless it is told otherwise.


class Job(Protocol):
    """A Future, or one of submitit's jobs. Its result is why the stage failed, or None."""

    def done(self) -> bool: ...
    def result(self) -> str | None: ...


def run_stage(
    stage: Stage,
    group: str,
    gpu: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> str | None:
    """Run or resume one stage. A failure is returned as one line that names the log."""
    environment = {"WANDB_RUN_GROUP": group, "WANDB_JOB_TYPE": stage.kind}
    if gpu is not None:
        environment["CUDA_VISIBLE_DEVICES"] = gpu
    stage.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(stage.folder / ".lock"):  # Another sweep, or an earlier one's job, may be at it.
        if stage.done:
            return None
        if stage.config is None:
            return _write_result(stage)
        try:
            fit_in_child(
                stage.arguments,
                stage.folder,
                threads=threads,
                environment=environment,
                progress=progress,
            )
        except PlainsightError as error:
            return str(error)
    return None


def _write_result(stage: Stage) -> str | None:
    try:
        write_result(stage)
    except Exception as error:  # One cell's fault must not end the others.
        write_text(stage.folder / LOG_FILE, traceback.format_exc())
        return f"{error} (see {stage.folder / LOG_FILE})"
    return None


def visible_gpus() -> list[str]:
    count = torch.cuda.device_count()
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(number) for number in range(count)]


class LocalWorkers:
    """One run at a time on each GPU or, without any, on each core."""

    poll_seconds = 0.05

    def __init__(self, group: str, count: int | None) -> None:
        gpus, cores = visible_gpus(), usable_cores()
        count = count or len(gpus) or cores
        self.group, self.threads = group, max(1, cores // count)
        if "OMP_NUM_THREADS" in os.environ:
            self.threads = min(self.threads, torch.get_num_threads())
        self.free: SimpleQueue[str | None] = SimpleQueue()
        for number in range(count):
            self.free.put(gpus[number % len(gpus)] if gpus else None)
        self.pool, self.closing = ThreadPoolExecutor(count), Event()
        self.activity: dict[str, str] = {}

    def start(self, stages: Sequence[Stage]) -> Sequence[Job]:
        return [self.pool.submit(self._run, stage) for stage in stages]

    def _run(self, stage: Stage) -> str | None:
        name, gpu = stage.folder.name, self.free.get()

        def progress(epoch: int, most: int) -> None:
            if self.closing.is_set():
                raise PlainsightError("stopped")  # Leaving `fit_in_child` ends its child.
            self.activity[name] = f"epoch {epoch}/{most}" if most > 0 else f"epoch {epoch}"

        try:
            self.activity[name] = "starting"
            return run_stage(stage, self.group, gpu, self.threads, progress)
        finally:
            del self.activity[name]
            self.free.put(gpu)

    def close(self) -> None:
        self.closing.set()
        self.pool.shutdown(cancel_futures=True)


class SlurmWorkers:
    """The stages that become ready together are one job array."""

    poll_seconds = 2.0

    def __init__(self, group: str, folder: Path, options: Mapping[str, Any]) -> None:
        try:
            import submitit
        except ImportError:
            raise PlainsightError("--slurm needs submitit: `pip install submitit`") from None
        try:
            self.executor = submitit.SlurmExecutor(folder)
            self.executor.update_parameters(**{"job_name": "plainsight", "time": 240, **options})
        except (RuntimeError, ValueError) as error:
            raise PlainsightError(f"--slurm: {' '.join(str(error).split())}") from error
        self.group = group
        self.activity: dict[str, str] = {}

    def start(self, stages: Sequence[Stage]) -> Sequence[Job]:
        from submitit.core.utils import FailedJobError

        jobs: list[Job] = []
        for first in range(0, len(stages), MAX_ARRAY_SIZE):
            array = stages[first : first + MAX_ARRAY_SIZE]
            try:
                jobs += self.executor.map_array(run_stage, array, [self.group] * len(array))
            except FailedJobError as error:
                raise PlainsightError(f"SLURM refused the jobs: {error}") from error
        return jobs

    def close(self) -> None:
        """Submitted jobs go on, and the next sweep takes up what they finish."""
