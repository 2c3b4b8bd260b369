import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from plainsight.callbacks.paper_test import paper_threshold
from plainsight.datamodules.loading import load_source
from plainsight.marks.mark import Mark
from plainsight.networks import load_checkpoint, predict_logits


@pytest.mark.parametrize(("classes", "printed"), [(10, 23.35), (100, 10.79), (200, 9.94)])
def test_the_papers_thresholds(classes, printed):
    assert paper_threshold(classes) == pytest.approx(printed, abs=0.01)
    asr = paper_threshold(classes) / 100
    equation_5 = 29**0.5 * (asr - 1 / classes) - (asr - asr**2) ** 0.5 * stats.t.ppf(0.95, 29)
    assert equation_5 == pytest.approx(0, abs=1e-9)


def test_metrics_match_a_count_by_hand(runs, tiny_source):
    metrics = json.loads((runs / "marked" / "metrics.json").read_text())
    test, pattern = load_source(tiny_source).test, Mark.load(runs / "trigger").stamp.pattern
    accuracy, [figures] = {}, metrics["marks"]
    for role in ("marked", "clean"):
        network = load_checkpoint(runs / role).network
        accuracy[role] = 100 * np.mean(
            predict_logits(network, test.pixels).argmax(1) == test.labels
        )
        for suffix, times in [("", 3), ("_x1", 1), ("_unstamped", 0)]:
            queries = np.clip(np.round(test.pixels + times * pattern), 0, 255).astype(np.uint8)
            hits = 100 * (predict_logits(network, queries).argmax(1) == 2)
            assert figures[role][f"asr{suffix}"] == pytest.approx(hits[test.labels == 3].mean())
            assert figures[role][f"asr_others{suffix}"] == pytest.approx(
                hits[test.labels != 2].mean()
            )
    assert metrics["accuracy"] == pytest.approx(accuracy["marked"])
    assert metrics["cad"] == pytest.approx(accuracy["marked"] - accuracy["clean"])
    assert metrics["asr"] == figures["marked"]["asr"] > figures["marked"]["asr_unstamped"]
    assert metrics["clean_asr"] == figures["clean"]["asr"]
    assert (figures["source_images"], figures["other_images"]) == (9, 36)


def test_no_asr_is_shown_without_a_clean_model(fit, runs, tmp_path, capsys):
    metrics = fit("target", tmp_path, data__marks=runs / "trigger", trainer__max_epochs=1)
    assert "asr" not in json.dumps(metrics)
    assert "--model.clean_run" in capsys.readouterr().out


def test_a_real_offline_wandb_run_holds_asr_and_cad_but_no_secret(fit, runs, tmp_path, monkeypatch):
    import wandb
    from wandb.proto.wandb_internal_pb2 import Record

    replace(Mark.load(runs / "trigger"), secret=True).save(tmp_path / "secret")
    settings = {"data.marks": [runs / "trigger", tmp_path / "secret"], "model.lr": 0.03}
    monkeypatch.delenv("WANDB_MODE")
    try:
        metrics = fit("target", tmp_path / "run", model__clean_run=runs / "clean", **settings)
    finally:
        wandb.teardown()

    [folder] = (tmp_path / "run" / "wandb").glob("offline-run-*")
    logged = {}
    for payload in leveldb_records(next(folder.glob("*.wandb")).read_bytes()):
        for item in Record.FromString(payload).history.item:
            logged[item.key or item.nested_key[0]] = json.loads(item.value_json)
    for name in ("asr", "clean_asr", "cad", "accuracy"):
        assert logged[name] == pytest.approx(metrics[name])
    pictured = {path.name[:8] for path in (tmp_path / "run").rglob("*.png")}
    assert {name for name in logged if "-" in name} == {"marked-0", "trigger-0"}
    assert pictured == {"marked-0", "trigger-"}
    assert not list((tmp_path / "run").rglob("*-1*.png"))


def leveldb_records(data):
    """W&B's file is a LevelDB log after a header of 7 bytes, in blocks of 32 KiB."""
    place, record = 7, b""
    while place + 7 <= len(data):
        if (left := -place % 2**15) < 7:
            place += left
        length, kind = int.from_bytes(data[place + 4 : place + 6], "little"), data[place + 6]
        record += data[place + 7 : place + 7 + length]
        place += 7 + length
        if kind in (1, 4):  # A whole record, or the last piece of one.
            yield record
            record = b""
