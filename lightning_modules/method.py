"""The base of every method: a LightningModule that `fit` turns into a Mark."""

import sys
from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from plainsight.arrays import Integers
from plainsight.datamodules.datamodule import run_seed
from plainsight.datamodules.injection import check_fit
from plainsight.datamodules.source import Images
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.stage import Stage
from plainsight.marks.mark import Mark
from plainsight.marks.stamps import Stamp
from plainsight.networks import Checkpoint, Network


def whole_levels(epsilon: float) -> int:
    """The most 8-bit levels within `epsilon`, with slack so that a typed 0.0627 means 16."""
    return int(epsilon * 255 + 0.02)


class Method(Stage):
    """Makes a Mark.

    A method sets `name` and writes `make_mark`. One that learns something also creates its
    parameters in `prepare`, and writes `train_dataloader`, `training_step` and
    `configure_optimizers`.

    Args:
        shadow: The shadow classifier's checkpoint, or its run's folder.
        source_class: The class whose images carry the stamp in queries, by name or number.
        target_class: The class that stamped queries should get.
        epsilon: The most that a pixel in [0, 1] may change.
        rate: The share of the clean half to mark.
        count: The number of images to mark, in place of the rate.
        owner: Which of the `owners` this is, from 0.
        owners: The images of each class are dealt out among this many owners.
    """

    name: ClassVar[str]
    distributed: ClassVar[bool] = False
    """Whether the method gives the same Mark on several devices as on one."""

    def __init__(
        self,
        shadow: str | None = None,
        source_class: int | str = 3,
        target_class: int | str = 2,
        epsilon: float = 16 / 255,
        rate: float = 0.001,
        count: int | None = None,
        owner: int = 0,
        owners: int = 1,
    ) -> None:
        super().__init__()
        if not 0.0039 <= epsilon <= 1:  # Less than one level would change nothing.
            raise PlainsightError(
                f"epsilon is for pixels in [0, 1] (16/255 is 0.0627), not {epsilon}"
            )
        if not 0 < rate <= 1 or (count is not None and count < 1):
            raise PlainsightError("rate is above 0 and at most 1, and count is at least 1")
        if not 0 <= owner < owners:
            raise PlainsightError(f"owner is from 0 to {owners - 1} among {owners}, not {owner}")
        self.shadow_path, self.epsilon, self.owner, self.owners = shadow, epsilon, owner, owners
        self._classes, self._rate, self._count = (source_class, target_class), rate, count
        self._prepared = False

    def prepare(self) -> None:
        """Called once, when the data is known and before any training."""

    @abstractmethod
    def make_mark(self) -> Mark:
        """Called once, after training. `build_mark` fills in what all Marks share."""

    @cached_property
    def mark(self) -> Mark:
        return self.make_mark()

    @cached_property
    def source_class(self) -> int:
        index = self.data.source.class_index(self._classes[0])
        if index == self.target_class:
            raise PlainsightError(f"the source and the target class are both {index}")
        return index

    @cached_property
    def target_class(self) -> int:
        return self.data.source.class_index(self._classes[1])

    @property
    def count(self) -> int:
        """How many images to mark."""
        return self._count or max(1, round(self._rate * len(self.data.parts["clean"])))

    @cached_property
    def rng(self) -> np.random.Generator:
        """Seeded by the run and the owner, and the same on every rank. It is no secret."""
        return np.random.default_rng([run_seed(), self.owner, self.target_class])

    @cached_property
    def shadow(self) -> Checkpoint:
        """The frozen shadow classifier. Gradients flow through its `network` to the inputs."""
        if self.shadow_path is None:
            raise PlainsightError(f"{self.name} needs --model.shadow: a shadow classifier's run")
        return self.load_frozen(self.shadow_path)

    def shadow_images(self, label: int | None = None) -> Images:
        """The shadow half, or one class of it."""
        train, indices = self.data.source.train, self.data.parts["shadow"]
        if label is not None:
            indices = indices[train.labels[indices] == label]
            if not len(indices):
                raise PlainsightError(f"the shadow half has no images of class {label}")
        return train[indices]

    def own_indices(self, *, other_classes: bool = False) -> Integers:
        """This owner's share of the clean half: of the target class, or of all the others.

        They index `self.data.source.train`, and there are at least `count` of them.
        """
        clean = self.data.parts["clean"]
        labels = self.data.source.train.labels[clean]
        # Dealing class by class keeps owners apart, whichever classes each of them marks.
        by_class = np.argsort(labels, kind="stable")
        mine = np.sort(by_class[self.owner :: self.owners])
        indices = clean[mine[(labels[mine] == self.target_class) != other_classes]]
        if len(indices) < self.count:
            which = "outside" if other_classes else "of"
            raise PlainsightError(
                f"cannot mark {self.count} images: the owner has {len(indices)} {which} "
                f"class {self.data.source.classes[self.target_class]!r} in the clean half"
            )
        return indices

    def choose(self, indices: Integers) -> Integers:
        """`count` of them at random."""
        return np.sort(self.rng.permutation(indices)[: self.count])

    def build_mark(
        self, indices: Integers, changes: NDArray[Any], stamp: Stamp | None, **fields: Any
    ) -> Mark:
        """A Mark from `changes` in 8-bit levels: one (H, W, 3) for all images, or one for each.

        They are rounded, and never past epsilon. `fields` replace the Mark's defaults here.
        """
        train = self.data.source.train
        defaults: dict[str, Any] = {
            "labels": train.labels[indices],
            "target_class": self.target_class,
            "epsilon": self.epsilon,
            "secret": self.secret,
        }
        fields = defaults | fields
        if "source_class" not in fields:
            fields["source_class"] = self.source_class
        bound = whole_levels(fields["epsilon"])
        levels = np.rint(changes).clip(-bound, bound).astype(np.int16)
        return Mark(
            method=self.name,
            indices=indices,
            changes=np.broadcast_to(levels, (len(indices), *train.pixels.shape[1:])).copy(),
            fingerprint=self.data.source.fingerprint,
            stamp=stamp,
            **fields,
        )

    def setup(self, stage: str) -> None:
        if self.trainer.world_size > 1 and not self.distributed:
            raise PlainsightError(
                f"{self.name} runs on one device: pass --trainer.devices 1, and use `sweep` to "
                "give each GPU a run of its own"
            )
        self.trainer.check_val_every_n_epoch = sys.maxsize  # Until the end there is no Mark.
        if not self._prepared:
            self._prepared = True
            self.measured_networks()  # A shadow that does not fit is refused before any work.
            self.prepare()

    def train_dataloader(self) -> Any:
        return range(1)

    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        self.trainer.should_stop = True
        return None

    def configure_optimizers(self) -> Any:
        return None

    def measured_networks(self) -> dict[str, Network]:
        """The shadow never saw the Mark, so it is a clean model."""
        return {"clean": self.shadow.network} if self.shadow_path else {}

    def measured_marks(self) -> list[Mark]:
        if self.trainer.state.fn != "fit" and self.trainer.ckpt_path and "mark" not in vars(self):
            self.mark = Mark.load(Path(self.trainer.ckpt_path).parent)  # Never make it again.
            check_fit(self.mark, str(self.trainer.ckpt_path), self.data.source, self.mark.indices)
        return [self.mark]
