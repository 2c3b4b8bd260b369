"""The paper's figures (its Tables 2 and 3 and Section 5.1), matched to a study's cells."""

import csv
from functools import cache
from importlib.resources import files

from plainsight.report.results import Summary

# The CPU-sized networks are set beside two of the paper's, and the report names which.
STAND_INS = {"small": "resnet18", "strided": "vgg16"}


def paper_row(summary: Summary) -> dict[str, str] | None:
    """The paper's row for the same data set, networks, method and rate, under its other settings.

    A scaled-down study matches by rate or by the number of marked images, whichever it kept.
    """
    facts = summary.runs[0].facts
    if not facts["paper_settings"]:
        return None
    networks = [STAND_INS.get(facts[key], facts[key]) for key in ("network", "shadow_network")]
    for row in _rows():
        same = [row["dataset"], row["method"], row["network"], row["shadow_network"]]
        amount = "rate" if facts["rate"] else "marked"
        ours = [facts["dataset"], facts["method"], *networks]
        if same == ours and float(row[amount]) == facts[amount]:
            return row
    return None


@cache
def _rows() -> list[dict[str, str]]:
    return list(csv.DictReader((files(__package__) / "paper.csv").read_text().splitlines()))
