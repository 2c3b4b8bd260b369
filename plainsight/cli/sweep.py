"""The `sweep` command."""

import sys
from pathlib import Path
from typing import Any

from plainsight.errors import PlainsightError


def sweep(
    study: str,
    *,
    out: Path,
    data: str | None = None,
    paths: dict[str, str] | None = None,
    runs: Path | None = None,
    workers: int | None = None,
    slurm: dict[str, Any] | None = None,
    dry_run: bool = False,
) -> None:
    """Run a study's grid. Shared stages run once, and calling it again runs only what is missing.

    Args:
        study: The study's YAML file, such as configs/studies/quick.yaml.
        out: The study's folder, which `report` reads.
        data: Run on this source, in place of the study's data sets.
        paths: Where each of the study's data sets is, as in --paths.cifar100 PATH.
        runs: Keep the runs here, where other studies can share them. By default in OUT/runs.
        workers: Runs at a time. By default one for each GPU or, without any, for each core.
        slurm: Submit job arrays with these of submitit's options, as in --slurm.partition gpu.
        dry_run: Check the study and list the work, but run nothing.
    """
    from plainsight.studies.runs import shipped_config, start_server
    from plainsight.studies.study import load_study
    from plainsight.studies.sweep import Sweep

    if workers is not None and workers < 1:
        raise PlainsightError(f"--workers is at least 1, not {workers}")
    grid = load_study(Path(shipped_config(study)))
    planned = Sweep.plan(grid.on(data) if data else grid, out, runs or out / "runs", paths or {})
    if planned.work() and slurm is None and not dry_run:
        start_server()  # It imports torch while the checks do.
    planned.check(data=not dry_run)
    print(planned.listing() if dry_run else planned.summary(), flush=True)
    if dry_run:
        return
    if failures := planned.run(workers, slurm):
        print(*failures, sep="\n", file=sys.stderr)
        raise PlainsightError("the cells above failed; the same command tries only those again")
    print(f"Next: plainsight report {out}")
