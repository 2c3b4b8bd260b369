"""The one datamodule, for all three stages."""

import os
from functools import cached_property
from typing import Any

from pytorch_lightning import LightningDataModule

from plainsight.arrays import Integers
from plainsight.datamodules.batches import Batches
from plainsight.datamodules.injection import check_fit, inject
from plainsight.datamodules.loading import GENERATED, load_source
from plainsight.datamodules.preprocessing import Preprocessing
from plainsight.datamodules.source import Images, Source, halves, stratified
from plainsight.errors import PlainsightError
from plainsight.marks.mark import Mark


def run_seed() -> int:
    """The seed that `seed_everything` last set."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0))


class ImageData(LightningDataModule):
    """Images from one source, split into the paper's shadow and clean halves.

    Args:
        source: cifar10, cifar100, tiny-imagenet, generated, or the path of a folder or archive.
        marks: The Marks to inject: their files, or the folders of the runs that made them.
        batch_size: Images in a step, over all devices together.
        image_size: Resize every image to this square when it is first decoded.
        fraction: Use this share of every class of the training set.
        test_fraction: Use this share of every class of the test set.
        whole: Do not halve: the shadow and the clean images are both the whole training set.
        split_seed: Decides the halves. It is apart from the run's seed, so stages agree on them.
        preprocess: What the trainer does to its images after they were marked, in order:
            jpeg:QUALITY, webp:QUALITY, resize:SIDE, img2dataset, blur:SIGMA, median:SIDE,
            greyscale.
    """

    def __init__(
        self,
        source: str = GENERATED,
        marks: list[str] | str | None = None,
        batch_size: int = 128,
        image_size: int | None = None,
        fraction: float = 1.0,
        test_fraction: float = 1.0,
        whole: bool = False,
        split_seed: int = 0,
        preprocess: list[str] | str | None = None,
    ) -> None:
        super().__init__()
        if batch_size < 1 or not 0 <= split_seed < 2**32:
            raise PlainsightError("batch_size is at least 1, and split_seed from 0 to 2**32 - 1")
        self.source_name, self.image_size, self.batch_size = source, image_size, batch_size
        self.fraction, self.test_fraction = fraction, test_fraction
        self.whole, self.split_seed = whole, split_seed
        self.mark_paths = _listed(marks)
        self.preprocessing = Preprocessing(_listed(preprocess))

    @cached_property
    def source(self) -> Source:
        return load_source(self.source_name, self.image_size)

    @cached_property
    def parts(self) -> dict[str, Integers]:
        """Indices into `source.train` of the "shadow" and the "clean" images."""
        arguments = (self.source.train.labels, self.split_seed, self.fraction)
        shadow, clean = (stratified(*arguments),) * 2 if self.whole else halves(*arguments)
        return {"shadow": shadow, "clean": clean}

    @cached_property
    def marks(self) -> list[Mark]:
        return [Mark.load(path) for path in self.mark_paths]

    @cached_property
    def input_size(self) -> tuple[int, int]:
        """The size of the images that a classifier is trained on."""
        return self.preprocessing.size_after(self.source.image_size)

    def check_marks(self, part: str) -> None:
        for path, mark in zip(self.mark_paths, self.marks, strict=True):
            check_fit(mark, path, self.source, self.parts[part])

    def stored(self, part: str) -> Images:
        """A part as its trainer holds it: marked, then preprocessed."""
        self.check_marks(part)
        return inject(self.source.train, self.parts[part], self.marks, self.preprocessing)

    def describe(self) -> dict[str, Any]:
        """Everything here that decides a training run, apart from the Marks."""
        return {
            "data": self.source.fingerprint,
            "batch_size": self.batch_size,
            "fraction": self.fraction,
            "whole": self.whole,
            "split_seed": self.split_seed,
            "preprocess": [f"{name}:{amount:g}" for name, amount in self.preprocessing.steps],
        }

    def batches(self, images: Images, *, shuffle: bool = True, drop_last: bool = False) -> Batches:
        """Batches of `images` on this process's device."""
        assert self.trainer is not None
        return Batches(
            images,
            self.batch_size,
            seed=run_seed() if shuffle else None,
            drop_last=drop_last,
            device=self.trainer.strategy.root_device,
            rank=self.trainer.global_rank,
            world_size=self.trainer.world_size,
        )

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # Batches are made on the device.

    def train_dataloader(self) -> Any:
        """Each stage knows which of the images it learns from."""
        assert self.trainer is not None
        return self.trainer.lightning_module.train_dataloader()

    def val_dataloader(self) -> Batches:
        """The test set: the paper has no validation set, and nothing is chosen by this one."""
        indices = stratified(self.source.test.labels, self.split_seed, self.test_fraction)
        return self.batches(inject(self.source.test, indices), shuffle=False)

    def test_dataloader(self) -> Batches:
        return self.val_dataloader()

    def predict_dataloader(self) -> Batches:
        return self.val_dataloader()


def _listed(values: list[str] | str | None) -> list[str]:
    return [values] if isinstance(values, str) else list(values or [])
