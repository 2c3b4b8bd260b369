"""The report, on a study's folder with figures that are easy to check by eye."""

import csv
import json

import pytest

from plainsight.errors import PlainsightError
from plainsight.files import write_json
from plainsight.report.study_report import write_report
from plainsight.studies.study import load_study
from plainsight.studies.sweep import Sweep
from tests.browser import open_page

AWKWARD = r"=1+1 <script>alert(1)</script> | \input{x} $a_b$ 5%"


def reported(folder, **study):
    """Every cell gets an ASR of 50, 60 or 70 by its seed, and the first seed accuses the clean."""
    write_json(folder / "study.yaml", study)
    planned = Sweep.plan(load_study(folder / "study.yaml"), folder, folder / "runs", {})
    for cell, stage in planned.cells:
        seed = cell.settings["seed"]
        measures = {"accuracy": 80, "clean_accuracy": 81, "cad": -1, "psnr": 25, "detected": 100}
        measures |= {"asr": 50 + 10 * seed, "clean_asr": 7, "accuses_clean": 100 * (seed == 0)}
        facts = {"source": "cat", "target": "bird", "marked": cell.settings["count"] or 25}
        write_json(stage.folder / "result.json", {"facts": facts, "measures": measures})
    planned.run(None, None)
    return write_report(folder)


def rows_of(markdown):
    headings, _, *rows = (
        line[2:-2].split(" | ") for line in markdown.split("\n") if line[:1] == "|"
    )
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_each_cell_has_its_mean_spread_and_runs_beside_the_papers(tmp_path):
    grid = {"network": ["resnet18", "vgg16"], "method": ["mib", "trigger"], "seed": [0, 1, 2]}
    rows = rows_of(reported(tmp_path, grid=grid))
    assert [row["method"] for row in rows] == ["clean", "mib", "trigger"] * 2
    assert [row["Paper ASR"] for row in rows] == ["0.41", "3.45", "60.79", "1.34", "5.27", "82.29"]
    clean, _, trigger = rows[:3]
    assert (trigger["ASR"], trigger["Runs"], trigger["Accuses clean"]) == ("60.0 ± 10.0", "3", "33")
    assert (clean["Accuracy"], clean["ASR"]) == ("81.0 ± 0.0", "7.0 ± 0.0")
    assert r"60.0 $\pm$ 10.0" in (tmp_path / "results.tex").read_text()


def test_the_paper_is_quoted_only_for_its_own_settings(tmp_path):
    cases = {
        "same count": {"count": 125},
        "other count": {"count": 50},
        "other pair": {"source_class": 5},
        "other epsilon": {"epsilon": "8/255"},
        "table 3": {"dataset": "cifar100", "network": "resnet18", "shadow_network": "vgg16"},
    }
    markdown = reported(tmp_path, grid={"case": cases}, figures=[])
    quoted = [row["Paper ASR"] for row in rows_of(markdown) if row["method"] == "trigger"]
    assert quoted == ["96.81", "–", "–", "–", "97.45"]
    assert "Beside our small network stands the paper's resnet18" in markdown


def test_users_text_stays_text_in_every_format_and_the_page_needs_nothing_else(tmp_path):
    grid = {"look": {AWKWARD: {}, "plain": {"rate": 0.01}}, "owners": [1, 2]}
    figures = [{"kind": "curve", "x": "owners"}]
    figures.append({"kind": "heatmap", "rows": "look", "columns": "owners"})
    markdown = reported(tmp_path, title=AWKWARD, grid=grid, figures=figures)
    assert rows_of(markdown)[0]["look"].startswith(r"=1+1 \<script\>alert(1)\</script\> \| \\input")
    assert r"\textbackslash{}input\{x\} \$a\_b\$ 5\%" in (tmp_path / "results.tex").read_text()
    with (tmp_path / "results.csv").open() as file:
        assert next(csv.DictReader(file))["look"] == "'" + AWKWARD
    with open_page(tmp_path / "report.html") as page:
        assert page.inner_text("h1") == page.locator("td").first.inner_text() == AWKWARD
        assert page.locator("img").count() == 3


def test_a_folder_that_cannot_be_reported_says_why(tmp_path):
    with pytest.raises(PlainsightError, match="holds no study"):
        write_report(tmp_path)
    for content, why in [
        ("{", "damaged"),
        (json.dumps({"version": 2}), "later Plainsight"),
        (json.dumps({"version": 1, "cells": [{"run": "none"}]}), "has finished"),
    ]:
        (tmp_path / "study.json").write_text(content)
        with pytest.raises(PlainsightError, match=why):
            write_report(tmp_path)
