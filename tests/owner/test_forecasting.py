from statistics import fmean
from types import SimpleNamespace

import pytest

from plainsight.audit.transcript import Transcript
from plainsight.errors import PlainsightError
from plainsight.owner import forecast, stand_ins
from plainsight.owner.forecasting import chance_of_success
from tests.owner.world import write_photos


def test_stand_ins_use_throwaway_keys_and_leave_nothing(tmp_path):
    write_photos(tmp_path / "set" / "bird", 90)
    write_photos(tmp_path / "set" / "ship", 90, colour=(90, 90, 160), start=100)
    before = set(tmp_path.rglob("*"))
    found = forecast(tmp_path / "set", count=20, strength=16, size=140, epochs=2, trials=2)
    assert (found.marked, found.size, len(found.p_values)) == (20, 140, 2)
    assert found.low <= found.chance <= found.high
    assert set(tmp_path.rglob("*")) == before


def test_the_audit_of_a_stand_in_is_told_which_label_is_the_owners(tmp_path, monkeypatch):
    write_photos(tmp_path / "bird", 90)
    write_photos(tmp_path / "ship", 90, colour=(90, 90, 160), start=100)
    agreed = []

    def audit(key, suspect, plan):
        for label, examples in key.lineup.examples.items():
            answers = Transcript(suspect.dialect, suspect).ask([examples.typical])
            agreed.append(fmean(answer.label in plan.mapping[label] for answer in answers))
        return SimpleNamespace(p_value=0.5)

    monkeypatch.setattr(stand_ins, "audit_in_memory", audit)
    forecast(tmp_path, count=20, strength=16, size=140, epochs=20, trials=2)
    assert len(agreed) == 4 and min(agreed) > 0.5


def test_the_interval_follows_the_evidence():
    strong, weak = (chance_of_success([p] * 3, 0.01) for p in (1e-6, 0.5))
    assert strong[1] > 0.8 and weak[2] < 0.2
    (_, low, high), (_, lower, higher) = (chance_of_success([0.01] * n, 0.01) for n in (20, 2))
    assert lower < low < 0.5 < high < higher


def test_one_trial_gives_no_interval(photos):
    with pytest.raises(PlainsightError, match="trials"):
        forecast(photos, label="bird", trials=1)
