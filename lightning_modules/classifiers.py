"""The shadow and the target classifier."""

import hashlib
from dataclasses import asdict
from typing import Any, ClassVar

from torch import Tensor

from plainsight.datamodules.batches import Batch, Batches
from plainsight.datamodules.datamodule import run_seed
from plainsight.errors import PlainsightError
from plainsight.lightning_modules.privacy import private_optimizer
from plainsight.lightning_modules.recipe import Recipe
from plainsight.lightning_modules.stage import Stage
from plainsight.marks.mark import Mark
from plainsight.networks import Checkpoint, Network, build_network
from plainsight.networks.checkpoint import describe


class ShadowClassifier(Stage):
    """The owner's stand-in for the suspect, trained on the shadow half.

    Args:
        network: small, strided, resnet18, vgg16, mobilenetv2, or one of timm's names.
        pretrained: Fine-tune timm's pretrained weights.
        compile: Compile the network. It pays on a GPU, over a long run.
    """

    part: ClassVar[str] = "shadow"
    network: Network

    def __init__(
        self, network: str = "small", pretrained: bool = False, compile: bool = False, **recipe: Any
    ) -> None:
        super().__init__()
        self.network_name, self.pretrained, self.compiled = network, pretrained, compile
        self.recipe = Recipe(**recipe)
        self.training_record: dict[str, Any] = {}

    def setup(self, stage: str) -> None:
        self.data.check_marks(self.part if stage == "fit" else "clean")
        if stage != "fit":  # The network is the one just trained, or comes from the checkpoint.
            return
        if min(self.data.batch_size, len(self.data.parts[self.part])) < 2 * self.trainer.world_size:
            raise PlainsightError("the data and batch_size must give each device 2 images or more")
        self.training_record = self.describe_training()
        self.network = build_network(
            self.network_name,
            len(self.data.source.classes),
            pretrained=self.pretrained,
            group_norm=bool(self.recipe.dp_noise),
        )
        if self.compiled:
            self.network.compile(mode="reduce-overhead")  # On a GPU, that means CUDA graphs.

    def describe_training(self) -> dict[str, Any]:
        """What decides the trained weights. A clean run differs only in `marks`."""
        digest = hashlib.sha256()
        for mark in self.data.marks:
            digest.update(mark.indices.tobytes() + mark.changes.tobytes() + mark.labels.tobytes())
        return self.data.describe() | {
            "part": self.part,
            "network": self.network_name,
            "pretrained": self.pretrained,
            "recipe": asdict(self.recipe),
            "seed": run_seed(),
            "epochs": self.trainer.max_epochs,
            "max_steps": self.trainer.max_steps,
            "marks": digest.hexdigest() if self.data.marks else None,
        }

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)

    def train_dataloader(self) -> Batches:
        return self.data.batches(self.data.stored(self.part), drop_last=True)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self.recipe.loss(self.network, batch, len(self.data.source.classes))

    def configure_optimizers(self) -> Any:
        if self.trainer.max_epochs == -1 and self.trainer.max_steps == -1:
            raise PlainsightError("the learning rate's schedule needs max_epochs or max_steps")
        optimizer = self.recipe.build_optimizer(self.network.parameters())
        if self.recipe.dp_noise:
            if self.trainer.world_size > 1:
                raise PlainsightError("DP-SGD runs on one device: pass --trainer.devices 1")
            optimizer = private_optimizer(
                self.network, optimizer, self.recipe, self.data.batch_size
            )
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = self.recipe.build_schedule(optimizer, steps)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def measured_networks(self) -> dict[str, Network]:
        return {"marked" if self.training_record.get("marks") else "clean": self.network}

    def measured_marks(self) -> list[Mark]:
        return self.data.marks

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        classes, size = self.data.source.classes, self.data.input_size
        checkpoint |= describe(self.network_name, classes, size, self.training_record)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = self.load_frozen(str(self.trainer.ckpt_path))
        if self.trainer.state.fn != "fit":
            self.network, self.training_record = saved.network, saved.training
            return
        for name, ours in self.training_record.items():
            if name not in ("epochs", "max_steps") and saved.training.get(name) != ours:
                raise PlainsightError(
                    f"cannot resume from {self.trainer.ckpt_path}: its {name} is not this run's"
                )


class TargetClassifier(ShadowClassifier):
    """The suspect: trained on the clean half, with whatever Marks the data has.

    Args:
        clean_run: The folder of the same run without Marks. CAD and ASR are measured against it.
    """

    part = "clean"

    def __init__(self, clean_run: str | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.clean_run = clean_run
        self.clean: Checkpoint | None = None

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.clean_run and not self.clean:
            self.clean = self.load_frozen(self.clean_run)
        self._check_clean_run()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._check_clean_run()

    def measured_networks(self) -> dict[str, Network]:
        if self.clean:
            return {"marked": self.network, "clean": self.clean.network}
        return super().measured_networks()

    def _check_clean_run(self) -> None:
        if not self.clean:
            return
        if self.clean.training.get("marks"):
            raise PlainsightError(f"the clean run {self.clean_run} was trained with Marks")
        for name, ours in self.training_record.items():
            theirs = self.clean.training.get(name)
            if name != "marks" and theirs != ours:
                if name == "recipe" and theirs:
                    name = next(key for key in ours if ours[key] != theirs.get(key))
                    ours, theirs = ours[name], theirs.get(name)
                raise PlainsightError(
                    f"the clean run {self.clean_run} has {name} {theirs}, and this run {ours}: "
                    "CAD needs the same seed, data and recipe"
                )
