"""What every family of rows shares: the settings, the timing and the printed row."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import mkdtemp


@dataclass(frozen=True)
class Row:
    """One figure for each repeat, and the bound that their median should keep to."""

    name: str
    figures: list[float]
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    def __str__(self) -> str:
        if not self.figures:
            return f"{self.name:<52} not run: {self.note}"
        median = statistics.median(self.figures)
        spread = f"({min(self.figures):.2f}–{max(self.figures):.2f}, n={len(self.figures)})"
        target = ""
        if self.at_least is not None:
            target = f"≥ {self.at_least:g} {'met' if median >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            target = f"≤ {self.at_most:g} {'met' if median <= self.at_most else 'MISSED'}"
        return f"{self.name:<52}{median:>8.2f} {self.unit:<3}{spread:<22}{target:<14}{self.note}"


@dataclass(frozen=True)
class Bench:
    data: str
    """CIFAR-10, or whichever source was asked for."""
    scratch: Path
    repeats: int = 3
    clock: Callable[[], float] = time.perf_counter

    def folder(self) -> Path:
        """A new, empty one, deleted when the benchmark ends."""
        return Path(mkdtemp(dir=self.scratch))

    def seconds(self, work: Callable[[], object]) -> float:
        start = self.clock()
        work()
        return self.clock() - start

    def in_turns(self, *measures: Callable[[], float]) -> list[list[float]]:
        """Each measure's figures. They take turns, so that a slow minute hits them all."""
        rounds = [[measure() for measure in measures] for _ in range(self.repeats)]
        return [list(figures) for figures in zip(*rounds, strict=True)]


def ratios(numerators: list[float], denominators: list[float]) -> list[float]:
    return [above / below for above, below in zip(numerators, denominators, strict=True)]


def print_rows(family: str, bench: Bench) -> None:
    for row in import_module(f"benchmarks.speed.{family}").rows(bench):
        print(row, flush=True)
