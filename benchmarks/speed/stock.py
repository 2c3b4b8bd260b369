"""The peer: stock Lightning, with torchvision's data set and transforms and the usual recipe."""

import logging
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmarks.speed.harness import Bench
from benchmarks.speed.stopwatch import Stopwatch
from plainsight.datamodules.loading import load_source
from plainsight.datamodules.source import Images, halves
from plainsight.networks.network import DESIGNS

EPOCHS = 200
NORMALISE = [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]


def own_process() -> ProcessPoolExecutor:
    """The peer runs apart, so that it is stock in its process-wide settings too."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


class InMemory(datasets.CIFAR10):
    """torchvision's CIFAR data set, over any images."""

    def __init__(self, images: Images, steps: list[Any]) -> None:
        self.data, self.targets = images.pixels.copy(), images.labels.tolist()
        self.transform, self.target_transform = transforms.Compose(steps), None


class Stock(LightningModule):
    def __init__(self, network: str, num_classes: int) -> None:
        super().__init__()
        self.network = DESIGNS[network](num_classes)

    def training_step(self, batch: list[Tensor], batch_idx: int) -> Tensor:
        return cross_entropy(self.network(batch[0]), batch[1])

    def validation_step(self, batch: list[Tensor], batch_idx: int) -> None:
        self.log("accuracy", 100 * (self.network(batch[0]).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.SGD(self.parameters(), 0.1, momentum=0.9, weight_decay=5e-4)
        return [optimizer], [torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)]


def _fit(
    bench: Bench, network: str, callback: Callback, accelerator: str, workers: int, **limits: Any
) -> None:
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    source = load_source(bench.data)
    augment = [transforms.RandomCrop(source.image_size, 4), transforms.RandomHorizontalFlip()]
    train = InMemory(source.train[halves(source.train.labels)[0]], augment + NORMALISE)
    on_gpu = accelerator == "cuda"
    options: dict[str, Any] = {"num_workers": workers, "pin_memory": on_gpu}
    options["persistent_workers"] = workers > 0
    Trainer(
        accelerator=accelerator,
        devices=1,
        benchmark=on_gpu,
        callbacks=[callback],
        default_root_dir=bench.folder(),
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        **limits,
    ).fit(
        Stock(network, len(source.classes)),
        DataLoader(train, 128, shuffle=True, drop_last=True, **options),
        DataLoader(InMemory(source.test, NORMALISE), 128, **options),
    )


def stock_seconds(
    bench: Bench, network: str, watch: Stopwatch, workers: int = 0, accelerator: str = "cpu"
) -> float:
    _fit(
        bench, network, watch, accelerator, workers, max_steps=watch.last_step, limit_val_batches=0
    )
    return watch.seconds


class UntilAccurate(Callback):
    """Counts training time, without validation, up to an accuracy or a time limit."""

    def __init__(self, bench: Bench, accuracy: float, limit: float) -> None:
        self.clock, self.accuracy, self.limit = bench.clock, accuracy, limit
        self.seconds = self.best = 0.0

    def on_train_epoch_start(self, *_: Any) -> None:
        self.start = self.clock()

    def on_validation_start(self, *_: Any) -> None:
        self.seconds += self.clock() - self.start

    def on_validation_end(self, trainer: Trainer, _: Any) -> None:
        self.best = max(self.best, float(trainer.callback_metrics["accuracy"]))
        trainer.should_stop = self.best >= self.accuracy or self.seconds >= self.limit


def stock_until(bench: Bench, accuracy: float, limit: float) -> tuple[float, float]:
    """The seconds that the small network trained, and the best accuracy it had by then."""
    until = UntilAccurate(bench, accuracy, limit)
    _fit(bench, "small", until, "cpu", workers=0, max_epochs=EPOCHS)
    return until.seconds, until.best
