"""fit, validate, test and predict: LightningCLI, with a run's folder, callbacks and loggers."""

import logging
import re
import sys
import warnings
from argparse import ArgumentError
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import yaml
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar, TQDMProgressBar
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from plainsight.callbacks.checkpoints import RESUME_FILE, SaveCheckpoints
from plainsight.callbacks.loggers import default_loggers, finish_wandb
from plainsight.callbacks.measure import METRICS_FILE, Measure
from plainsight.callbacks.outputs import LogLoss, SaveMark, SavePictures, SavePredictions
from plainsight.callbacks.summary import summarise
from plainsight.datamodules.datamodule import ImageData
from plainsight.errors import PlainsightError
from plainsight.files import write_text
from plainsight.lightning_modules.classifiers import ShadowClassifier
from plainsight.lightning_modules.stage import Stage
from plainsight.networks.allocator import reuse_freed_memory
from plainsight.networks.checkpoint import CHECKPOINT_FILE, read_weights_file
from plainsight.networks.inference import has_bf16
from plainsight.studies import run_folder
from plainsight.studies.runs import shipped_config

TRAINER_DEFAULTS = {
    "max_epochs": 12,
    "check_val_every_n_epoch": 20,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
}
# Lightning's advice on things that are done on purpose here.
EXPECTED_WARNINGS = (
    r".*(args parameter is intended|smaller than the logging interval|returned `None`"
    r"|sync_dist=True|LeafSpec|but have no logger"
    r"|Full backward hook|tensorboardX|srun` command is available)"
)


class Settings(LightningCLI):
    """Parses a command line and builds what it describes, but runs nothing."""

    def __init__(self, arguments: Sequence[str], callbacks: Sequence[Callback] = ()) -> None:
        self.verb, self.extra_callbacks = arguments[0], callbacks
        for name in ("pytorch_lightning", "lightning_fabric"):
            logging.getLogger(name).setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", EXPECTED_WARNINGS)
        options = {"exit_on_error": False}
        try:
            super().__init__(
                Stage,
                ImageData,
                subclass_mode_model=True,
                args=[shipped_config(argument) for argument in arguments],
                trainer_defaults=TRAINER_DEFAULTS,
                seed_everything_default=0,
                parser_kwargs={self.verb: dict(options), "prog": "plainsight", **options},
                save_config_callback=None,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
            )
        except (ArgumentError, MisconfigurationException) as error:
            raise PlainsightError(" ".join(str(error).split())) from error

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        return {self.verb: LightningCLI.subcommands()[self.verb]}  # Each parser takes time.

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        self.verb_parser = parser
        default = f"{ShadowClassifier.__module__}.{ShadowClassifier.__name__}"
        parser.set_defaults({"model": {"class_path": default}})

    def before_instantiate_classes(self) -> None:
        """jsonargparse lets None through whatever the type, as from a YAML key with no value."""
        settings = self.config[self.verb]
        empty = [k for k, v in settings.items() if v is None and k.startswith(("model", "data"))]
        without = settings.clone()
        for key in empty:
            without.pop(key)
        filled = self.verb_parser.parse_object(without)
        if missing := [key for key in empty if filled.get(key) is not None]:
            raise PlainsightError(f"{missing[0].replace('init_args.', '')} has no value")

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:  # jsonargparse wraps what a constructor raises.
            cause = error.__cause__ if isinstance(error.__cause__, PlainsightError) else error
            raise PlainsightError(str(cause)) from error

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        """Not the one described: the machine that checks a command may lack its devices."""
        return Trainer(accelerator="cpu", logger=False)

    def fit(self, **_: Any) -> None:
        """Only Command runs."""


class Command(Settings):
    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        super().parse_arguments(parser, args)
        settings = self.config[self.verb]
        if re.search("spawn|fork|notebook", str(settings.trainer.strategy)):
            raise PlainsightError("for several devices, use --trainer.strategy ddp")
        plain = yaml.safe_load(self._config_text())
        root = Path(settings.trainer.default_root_dir or run_folder.default_folder(plain))
        settings.trainer.default_root_dir, self.folder = str(root), root
        self.config_text = self._config_text()
        if self.verb != "fit":
            settings.ckpt_path = settings.ckpt_path or str(root / CHECKPOINT_FILE)
            if run_folder.holds_run(root):  # The files that `fit` wrote stay as they are.
                self.folder = root / self.verb
        elif not settings.ckpt_path and not settings.trainer.fast_dev_run:
            resumed = run_folder.checkpoint_to_resume(root, plain)
            settings.ckpt_path = resumed and str(resumed)
        if settings.trainer.fast_dev_run:
            self.folder = root / "fast_dev_run"
            settings.trainer.default_root_dir = str(self.folder)
        if settings.ckpt_path:
            content = read_weights_file(Path(settings.ckpt_path))
            if not isinstance(content, dict) or "state_dict" not in content:
                raise PlainsightError(f"{settings.ckpt_path} is not a checkpoint from `fit`")
            settings.weights_only = True

    def _config_text(self) -> str:
        dumped = yaml.safe_load(self.parser.dump(self.config, skip_none=False))
        return yaml.safe_dump(dumped[self.verb] | {"ckpt_path": None}, sort_keys=False)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self.config_init[self.verb].trainer
        given = settings.callbacks or []
        given = given if isinstance(given, list) else [given]
        self.measure = Measure(self.folder)
        callbacks = [
            self.measure,
            LogLoss(),
            SaveMark(),
            SavePictures(),
            SavePredictions(self.folder),
        ]
        if settings.enable_checkpointing is not False:
            callbacks.append(SaveCheckpoints())
        has_bar = any(isinstance(callback, ProgressBar) for callback in given)
        if settings.enable_progress_bar is not False and not has_bar:
            callbacks.append(TQDMProgressBar(refresh_rate=10))
        kwargs["callbacks"] = [*callbacks, *given, *self.extra_callbacks]
        on_gpu = settings.accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available()
        on_cpu = settings.accelerator == "cpu" or not torch.accelerator.is_available()
        if settings.precision is None and (on_gpu or on_cpu):
            device = torch.device("cuda" if on_gpu else "cpu")
            kwargs["precision"] = "bf16-mixed" if has_bf16(device) else "32-true"
        if settings.benchmark is None and on_gpu and not settings.deterministic:
            kwargs["benchmark"] = True
        if settings.logger in (None, True) and not settings.fast_dev_run:
            kwargs["logger"] = default_loggers(self.folder)
        return LightningCLI.instantiate_trainer(self, **kwargs)

    def fit(self, **arguments: Any) -> None:
        trainer = self.trainer
        if trainer.is_global_zero:
            write_text(self.folder / run_folder.CONFIG_FILE, self.config_text)
            (self.folder / METRICS_FILE).unlink(missing_ok=True)
            print(f"{type(self.model).__name__} on the source {self.datamodule.source_name!r}")
            if arguments["ckpt_path"]:
                print(f"Resuming from {arguments['ckpt_path']}")
        for logger in trainer.loggers:
            logger.log_hyperparams(yaml.safe_load(self.config_text) | {"folder": str(self.folder)})
        trainer.fit(**arguments)
        trainer.validate(self.model, datamodule=self.datamodule, verbose=False)
        if not self.measure.results:  # Validation was switched off.
            self.measure.write(trainer, {})
        if trainer.is_global_zero:
            (self.folder / RESUME_FILE).unlink(missing_ok=True)


def run(arguments: Sequence[str] | None = None, callbacks: Sequence[Callback] = ()) -> Any:
    """Run a command line such as ["fit", "--config", ...] here, and return its metrics."""
    reuse_freed_memory()
    failed = True
    try:
        command = Command(sys.argv[1:] if arguments is None else arguments, callbacks)
        failed = False
    finally:
        finish_wandb(failed=failed)
    if command.trainer.is_global_zero and command.measure.results:
        print(summarise(command.measure.results), f"Wrote {command.folder}", sep="\n")
    return command.measure.results


def check(arguments: Sequence[str]) -> None:
    """Refuse unknown flags and impossible values of a `fit`, without loading any data."""
    Settings(["fit", *arguments])
