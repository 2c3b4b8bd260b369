"""A cell's last stage: its figures as the report takes them, and what its pictures need."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.wrappers import LabelsOnly
from plainsight.audit.verdict import audit_in_memory
from plainsight.datamodules.source import Source
from plainsight.files import atomic_path, write_json
from plainsight.marks.key import KEY_FILE, Key
from plainsight.marks.mark import Mark
from plainsight.report.results import EXAMPLE_FILE, FEATURES_FILE, RESULT_FILE
from plainsight.studies.plan import Stage


def write_result(stage: Stage) -> None:
    marked, clean, *mark_runs = (needed.folder for needed in stage.needs)
    metrics = json.loads((marked / "metrics.json").read_bytes())
    owners = [
        _owner(entry, run, marked, clean)
        for entry, run in zip(metrics["marks"], mark_runs, strict=True)
    ]
    measures = {name: metrics[name] for name in ("accuracy", "clean_accuracy", "cad")}
    for name in [name for name in owners[0] if "p_value" not in name]:  # Those have no mean.
        if values := [owner[name] for owner in owners if owner[name] is not None]:
            measures[name] = fmean(values)

    source, mark = stage.data.open(), Mark.load(mark_runs[0])
    _save_example(source, mark, stage.folder / EXAMPLE_FILE)
    if stage.settings["features"] and mark.stamp is not None:
        from plainsight.studies.features import save_features

        save_features(source, mark, marked, clean, stage.folder / FEATURES_FILE)
    facts = {
        "source": "any" if mark.source_class is None else source.classes[mark.source_class],
        "target": source.classes[mark.target_class],
        "marked": len(mark.indices),
        "queries": metrics["marks"][0].get("source_images"),
    }
    write_json(stage.folder / RESULT_FILE, {"facts": facts, "measures": measures, "owners": owners})


def _owner(entry: dict[str, Any], mark_run: Path, marked: Path, clean: Path) -> dict[str, Any]:
    figures = {"psnr": entry["psnr"]}
    if "marked" in entry:
        for name in ("asr", "asr_x1"):
            figures |= {name: entry["marked"][name], f"clean_{name}": entry["clean"][name]}
        figures["detected"] = 100 * entry["marked"]["passes_paper_test"]
        figures["accuses_clean"] = 100 * entry["clean"]["passes_paper_test"]
    if (mark_run / KEY_FILE).exists():  # With a key, the method's own test is the owner's audit.
        key = Key.load(mark_run)
        for accuses, p_value, run in [
            ("detected", "p_value", marked),
            ("accuses_clean", "clean_p_value", clean),
        ]:
            verdict = audit_in_memory(key, LabelsOnly(open_suspect(str(run))))
            figures |= {accuses: 100 * (verdict.verdict == "detected"), p_value: verdict.p_value}
    return figures


def _save_example(source: Source, mark: Mark, path: Path) -> None:
    """One image before and after, side by side, with the two labels in the file's text."""
    [before], [after] = mark.before_and_after(source.train.pixels, 1)
    text = PngInfo()
    text.add_text("before", source.classes[source.train.labels[mark.indices[0]]])
    text.add_text("after", source.classes[mark.labels[0]])
    with atomic_path(path) as partial:
        Image.fromarray(np.hstack([before, after])).save(partial, "PNG", pnginfo=text)
