"""Any model that can be audited can also be an owner's shadow."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from plainsight.arrays import Pixels
from plainsight.audit.suspects.base import Suspect
from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.transcript import Transcript
from plainsight.errors import PlainsightError
from plainsight.marks.choosing import Shadow


def open_shadow(what: str) -> Suspect:
    """A file or folder, or a timm model's name."""
    if Path(what).exists() or what.startswith(("timm:", "hf:")):
        return open_suspect(what)
    is_path = "/" in what and Path(what).parent.is_dir()  # A hub's names have slashes too.
    if is_path or what.endswith((".ckpt", ".pt", ".pth", ".onnx")):
        raise PlainsightError(f"there is no shadow model at {what}")
    return open_suspect(f"timm:{what}")


def shadow_of_class(model: Suspect, label: str, own: Pixels) -> Shadow:
    """A model that does not call `own` by `label` is held to the labels that it mostly gives."""
    transcript = Transcript(model.dialect, model)

    def scores(images: Pixels) -> list[Mapping[str, float]]:
        return [answer.scores or {answer.label: 1.0} for answer in transcript.ask([images])]

    totals: Counter[str] = Counter()
    for each in scores(own):
        totals.update(each)
    most = max(totals.values())
    usual = {name: (total / most) ** 2 for name, total in totals.items()}
    if totals[label] >= most / 2:
        usual = {label: 1.0}
    return lambda images: np.array(
        [sum(usual.get(name, 0) * score for name, score in each.items()) for each in scores(images)]
    )
