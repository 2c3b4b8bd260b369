import stat

import numpy as np
import pytest

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.verdict import audit_in_memory
from plainsight.errors import PlainsightError
from plainsight.marks.key import Key
from plainsight.marks.mark import Mark


def test_the_key_stays_private_and_is_never_replaced(fit, runs, tmp_path):
    fit("keyed", tmp_path, model__shadow=runs / "shadow", model__count=5)
    key = Key.load(tmp_path)
    private = {path.name for path in tmp_path.iterdir() if not path.stat().st_mode & stat.S_IROTH}
    assert private == {"owner.key", "mark.safetensors"}
    for path in tmp_path.rglob("*.*"):
        assert path.name == "owner.key" or key.secret.hex().encode() not in path.read_bytes()
    assert not list(tmp_path.rglob("*.png"))
    with pytest.raises(PlainsightError, match="never overwritten"):
        key.save(tmp_path / "owner.key")


def test_the_papers_triggers_can_be_the_candidates(fit, runs, tmp_path):
    triggers = [runs / "trigger", tmp_path / "second"]
    fit("trigger", triggers[1], model__shadow=runs / "shadow", model__source_class=0)
    fit("keyed", tmp_path / "keyed", model__candidates=triggers, model__count=1)
    key = Key.load(tmp_path / "keyed")
    [real], [change] = key.draw(), Mark.load(tmp_path / "keyed").changes
    errors = [np.abs(change - Mark.load(run).stamp.pattern).mean() for run in triggers]
    assert np.argmin(errors) == real
    assert audit_in_memory(key, open_suspect(str(runs / "shadow"))).p_value in (0.5, 1)
