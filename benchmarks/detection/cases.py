"""The rows of docs/detection.md."""

from dataclasses import dataclass, field, replace
from typing import Any

SUSPECT = {"model.network": "strided", "model.optimizer": "adamw"}
"""The marks and the planner were tuned on `small` with SGD."""


@dataclass(frozen=True)
class Marks:
    """What each owner passes to `mark`."""

    source: str = "cifar10"
    count: int = 250
    strength: int | None = 16
    shadow: bool | str = True
    """A timm model's name, or True for a network trained on the other half."""
    fraction: float = 1.0
    """Of the clean half, which is then also all that the suspect trains on."""

    @property
    def name(self) -> str:
        shadow = "shadow" if self.shadow is True else self.shadow or "none"
        return f"{self.data}-{self.count}-{self.strength}-{shadow}"

    @property
    def data(self) -> str:
        return self.source if self.fraction == 1 else f"{self.source}-{self.fraction}"


@dataclass(frozen=True)
class Case:
    marks: Marks = field(default_factory=Marks)
    training: dict[str, Any] = field(default_factory=dict)
    epochs: int = 12
    keys: int = 10
    owners: int = 10
    """How many share a training run, each with a class of their own."""
    targets: dict[float, float] = field(default_factory=dict)
    """The share of keys that should be found, by level."""
    queries: int = 5000
    noise: float = 0.0
    """The share of the suspect's answers that it draws at random."""
    runs_of: str | None = None
    """Another case, whose trained networks this one audits."""


def _pipeline(**settings: Any) -> Case:
    return Case(training={key.replace("__", "."): value for key, value in settings.items()})


def _required(**settings: Any) -> Case:
    return replace(_pipeline(**settings), epochs=24, owners=5, targets={0.01: 0.9})


PHOTOS = Marks("imagenette", count=284, strength=None, shadow=False)
_ALL_PHOTOS = {"data.whole": True, "data.test_fraction": 0.25}
_PRETRAINED = {"model.network": "timm/resnet18.a1_in1k", "model.pretrained": True, "model.lr": 1e-3}
_FROM_SCRATCH = Case(
    PHOTOS, _ALL_PHOTOS | {"data.preprocess": ["jpeg:75", "resize:64"]}, epochs=30, owners=5
)
_FINE_TUNED = Case(
    PHOTOS,
    _ALL_PHOTOS | _PRETRAINED | {"data.preprocess": ["jpeg:75", "resize:96"]},
    epochs=5,
    owners=5,
)

CASES = {
    "marked-250": Case(keys=30, owners=5, targets={0.001: 0.95}),
    "one-owner": Case(owners=1),
    "250-no-shadow": Case(Marks(shadow=False), keys=30, owners=5, targets={0.01: 0.9}),
    "25-long": Case(Marks(count=25), epochs=40, keys=30, targets={0.05: 0.9, 0.01: 0.75}),
    "jpeg": _required(data__preprocess=["jpeg:75"]),
    "resize": _required(data__preprocess=["resize:24"]),
    "resize-jpeg": _required(data__preprocess=["resize:24", "jpeg:75"]),
    "randaugment": _required(model__randaugment=9),
    "mixup-cutmix": _required(model__mixup=0.2, model__cutmix=1.0),
    "photos": replace(_FROM_SCRATCH, keys=20, targets={0.01: 0.9}),
    "photos-fine-tuned": replace(_FINE_TUNED, targets={0.01: 0.75}),
    "photos-one-owner": replace(_FROM_SCRATCH, owners=1),
    "photos-fine-tuned-shadow": replace(
        _FINE_TUNED, marks=replace(PHOTOS, shadow="mobilenetv3_small_100.lamb_in1k")
    ),
    "cifar100": Case(Marks("cifar100", count=25), epochs=20),
    **{f"marked-{count}": Case(Marks(count=count)) for count in (25, 50, 100)},
    **{f"strength-{level}": Case(Marks(strength=level)) for level in (4, 8)},
    **{
        f"queries-{budget}": Case(keys=30, owners=5, queries=budget, runs_of="marked-250")
        for budget in (250, 500, 1000, 2000)
    },
    "noisy-answers": Case(owners=5, noise=0.2, runs_of="marked-250"),
    "webp": _pipeline(data__preprocess=["webp:80"]),
    "blur": _pipeline(data__preprocess=["blur:1"]),
    "median": _pipeline(data__preprocess=["median:3"]),
    "greyscale": _pipeline(data__preprocess=["greyscale"]),
    "resized-crop": _pipeline(model__resized_crop=0.08),
    "label-smoothing": _pipeline(model__label_smoothing=0.1),
    "drop-highest-loss": _pipeline(model__drop_highest_loss=0.05),
    "dp-sgd": replace(_pipeline(model__dp_noise=1.0), epochs=3),
}
