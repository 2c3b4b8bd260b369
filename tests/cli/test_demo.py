import json

import pytest

from plainsight.cli.demo import demo
from plainsight.errors import PlainsightError


def test_demo_reports_the_clean_model_beside_the_marked_one(tiny_source, tmp_path, capsys):
    demo(out=tmp_path, data=str(tiny_source), epochs=3)
    result = json.loads((tmp_path / "result.json").read_text())
    measured = json.loads((tmp_path / "marked" / "metrics.json").read_text())
    clean = json.loads((tmp_path / "clean" / "metrics.json").read_text())
    assert result["marked"] == {"accuracy": measured["accuracy"], "asr": measured["asr"]}
    assert result["clean"] == {"accuracy": clean["accuracy"], "asr": measured["clean_asr"]}
    assert result["cad"] == measured["accuracy"] - clean["accuracy"]
    assert list(result["audit"]) == ["marked", "clean"]
    assert all(0 < each["p_value"] <= 1 and each["queries"] for each in result["audit"].values())
    assert "marked model   clean model" in capsys.readouterr().out

    with pytest.raises(PlainsightError, match=r"another trainer\.max_epochs"):
        demo(out=tmp_path, data=str(tiny_source), epochs=4)
    assert json.loads((tmp_path / "result.json").read_text()) == result
