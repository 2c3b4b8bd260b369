"""`forecast`: how likely an audit is to succeed, before anything is published."""

from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist, fmean, stdev

from plainsight.audit.verdict import DEFAULT_LEVEL, require_level
from plainsight.errors import PlainsightError

MAX_TRIALS, MAX_SIZE, MAX_EPOCHS = 100, 1_000_000, 1000

# In standard deviations of an innocent model's score, which is what p-values are turned into.
KEY_SPREAD = 0.8
"""How much audits differ between keys, at the least."""
MISMATCH = 0.7
"""How far a suspect of another design tends to lie from the stand-ins."""
COVERAGE = 0.95


@dataclass(frozen=True)
class Forecast:
    chance: float
    low: float
    high: float
    p_values: list[float]
    """Of the throwaway keys."""
    marked: int
    size: int
    epochs: int

    def __str__(self) -> str:
        return (
            f"An audit succeeds with a chance of about {self.chance:.0%} ({self.low:.0%} to "
            f"{self.high:.0%}), if the suspect trains for {self.epochs} epochs on {self.size:,} "
            f"images, among them your {self.marked} marked ones.\n"
            f"Stand-in models gave p = {', '.join(f'{p:.2g}' for p in self.p_values)}."
        )


def forecast(
    images: Path,
    *,
    label: str | None = None,
    count: int | None = None,
    strength: float | None = None,
    shadow: str | None = None,
    data: str | None = None,
    size: int = 10_000,
    epochs: int = 12,
    trials: int = 3,
    level: float = DEFAULT_LEVEL,
) -> Forecast:
    """Estimate the chance that an audit finds your images, with stand-ins and throwaway keys.

    Args:
        images: As for `mark`.
        label: As for `mark`.
        count: As for `mark`.
        strength: As for `mark`.
        shadow: As for `mark`.
        data: A data set like the suspect's, to fill the training set: a path or a name, as for
            `fit`. By default your own class folders, or cifar10 for a folder of one class.
        size: The most images in the suspect's training set.
        epochs: How long the suspect trains.
        trials: How many stand-ins to train. More narrow the interval.
        level: The level that you will audit at.
    """
    from plainsight.owner.stand_ins import try_stand_ins

    require_level(level, 1)
    if not (2 <= trials <= MAX_TRIALS and 0 < size <= MAX_SIZE and 0 < epochs <= MAX_EPOCHS):
        raise PlainsightError(
            f"trials is from 2 to {MAX_TRIALS}, size from 1 to {MAX_SIZE:,}, and epochs from 1 to "
            f"{MAX_EPOCHS}"
        )
    p_values, marked, trained_on = try_stand_ins(
        Path(images), label, count, strength, shadow, data, size, epochs, trials
    )
    return Forecast(*chance_of_success(p_values, level), p_values, marked, trained_on, epochs)


def chance_of_success(p_values: list[float], level: float) -> tuple[float, float, float]:
    """The estimate and its interval. How small the p-values are says more than how many pass."""
    normal = NormalDist()
    scores = [-normal.inv_cdf(min(p_value, 0.9)) for p_value in p_values]
    lead, spread = fmean(scores) + normal.inv_cdf(level), max(stdev(scores), KEY_SPREAD)
    doubt = (spread**2 / len(scores) + MISMATCH**2) ** 0.5
    margin = normal.inv_cdf((1 + COVERAGE) / 2) * doubt
    return (
        normal.cdf(lead / (spread**2 + doubt**2) ** 0.5),
        normal.cdf((lead - margin) / spread),
        normal.cdf((lead + margin) / spread),
    )
