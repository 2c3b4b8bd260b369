"""python -m benchmarks.detection --out DIR: the tables of docs/detection.md."""

from pathlib import Path

import numpy as np
from jsonargparse import auto_cli
from scipy.stats import binom

from benchmarks.detection.cases import CASES
from benchmarks.detection.forecasts import forecast_and_truth
from benchmarks.detection.innocent import innocent_audits
from benchmarks.detection.trials import Trials

LEVELS = (0.05, 0.01, 0.001)
CAD_SEEDS, CAD_TARGET = 10, -0.3
INNOCENT_AUDITS = 2000
SUMMARIES = ("cad", "forecast", "innocent")


def detection(
    out: Path = Path("runs/detection"),
    rows: list[str] | None = None,
    cifar10: str = "cifar10",
    cifar100: str = "cifar100",
    imagenette: str | None = None,
    threads: int | None = None,
) -> None:
    """Measure detection through `mark`, `fit` and `audit`. Run it again to resume.

    Args:
        out: Where keys, runs and results are kept. Several processes can share it.
        rows: Cases by name, and `cad`, `forecast` and `innocent`. By default all.
        cifar10: The data source.
        cifar100: The data source.
        imagenette: A folder of Imagenette at 224 pixels. Without it, its rows are left out.
        threads: For each training run.
    """
    paths = {"cifar10": cifar10, "cifar100": cifar100}
    trials = Trials(out, paths | ({"imagenette": imagenette} if imagenette else {}), threads)
    rows = rows or [*CASES, *SUMMARIES]
    if unknown := set(rows) - {*CASES, *SUMMARIES}:
        raise SystemExit(f"unknown rows: {', '.join(sorted(unknown))}")
    _line("Case", "Keys", *(f"p ≤ {level}" for level in LEVELS), "PSNR", "Accuracy", "Target")
    _line(*["---"] * 8)
    for name in rows:
        if name in CASES and CASES[name].marks.source in trials.paths:
            _case(trials, name)
    if "cad" in rows:
        drops = trials.accuracy_drops(CAD_SEEDS)
        met = "met" if np.mean(drops) >= CAD_TARGET else "MISSED"
        print(f"\nCAD for one owner: {np.mean(drops):+.2f}, from {np.round(drops, 2)}: {met}")
    if "forecast" in rows:
        _forecasts(trials)
    if "innocent" in rows:
        _innocent(trials)


def _case(trials: Trials, name: str) -> None:
    found = {key: np.array(value) for key, value in trials.measure(name, CASES[name]).items()}
    p_values, targets = found["p_values"], CASES[name].targets
    met = all(np.mean(p_values <= level) >= share for level, share in targets.items())
    means = (f"{found[key].mean():.1f}" for key in ("psnr", "accuracy"))
    _line(name, *_counts(p_values), *means, ("met" if met else "MISSED") if targets else "")


def _forecasts(trials: Trials) -> None:
    print()
    _line("Marked", "Strength", "Interval", "True rate", "Within")
    _line(*["---"] * 5)
    for row in forecast_and_truth(trials):
        # Ten keys tell the true rate only to the nearest tenth.
        within = row["low"] - 0.05 <= row["true_rate"] <= row["high"] + 0.05
        interval, rate = f"{row['low']:.0%} to {row['high']:.0%}", f"{row['true_rate']:.0%}"
        _line(row["marked"], row["strength"], interval, rate, "yes" if within else "NO")


def _innocent(trials: Trials) -> None:
    found = innocent_audits(trials, INNOCENT_AUDITS)
    everything = np.concatenate(list(found.values()))
    print()
    _line("Innocent suspects", "Audits", *(f"p ≤ {level}" for level in LEVELS))
    _line(*["---"] * 5)
    for kind, p_values in (found | {"all": list(everything)}).items():
        _line(kind, *_counts(np.array(p_values)))
    _line("99.9% binomial quantile", "", *binom.ppf(0.999, len(everything), LEVELS).astype(int))


def _counts(p_values: np.ndarray) -> list[int]:
    return [len(p_values), *(int((p_values <= level).sum()) for level in LEVELS)]


def _line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    auto_cli(detection)
