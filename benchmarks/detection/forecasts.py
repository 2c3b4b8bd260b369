"""Whether the true rate falls within `forecast`'s interval, on training sets of 2,500 images."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from benchmarks.detection.cases import Case, Marks
from benchmarks.detection.trials import Trials
from plainsight.datamodules.loading import load_source
from plainsight.owner import forecast

FRACTION, SIZE = 0.1, 2500
SETTINGS = [(count, strength) for count in (15, 40, 80, 150, 220) for strength in (8, 16)]


def forecast_and_truth(trials: Trials) -> list[dict[str, Any]]:
    """Each forecast is one owner's. The true rate is that of ten keys, on another network."""
    rows = []
    for number, (count, strength) in enumerate(SETTINGS):
        marks = Marks(count=count, strength=strength, shadow=False, fraction=FRACTION)
        name = f"forecast-{count}-{strength}"
        case = Case(marks, {"data.fraction": FRACTION, "data.test_fraction": 0.1}, owners=5)
        true_rate = np.mean(np.array(trials.measure(name, case)["p_values"]) <= 0.01)
        told = trials.once(name, partial(_forecast, trials, marks, number))
        rows.append(told | {"strength": strength, "true_rate": true_rate})
    return rows


def _forecast(trials: Trials, marks: Marks, label: int) -> dict[str, Any]:
    data = trials.paths[marks.source]
    return asdict(
        forecast(
            trials.originals(marks, label),
            label=load_source(data).classes[label],
            count=marks.count,
            strength=marks.strength,
            data=data,
            size=SIZE,
        )
    )
