"""The folder of one `fit`: which it is, and whether the run may start or resume there."""

import hashlib
import json
from pathlib import Path
from typing import Any

import yaml

from plainsight.callbacks.checkpoints import RESUME_FILE
from plainsight.errors import PlainsightError
from plainsight.marks.mark import MARK_FILE
from plainsight.networks.checkpoint import CHECKPOINT_FILE

CONFIG_FILE = "config.yaml"


def default_folder(config: dict[str, Any]) -> Path:
    """The same settings give the same folder, so a run resumes and never meets another."""
    text = json.dumps(_deciding(config), sort_keys=True, default=str)
    return Path("runs") / hashlib.sha256(text.encode()).hexdigest()[:8]


def holds_run(folder: Path) -> bool:
    return any((folder / name).exists() for name in (RESUME_FILE, CHECKPOINT_FILE, MARK_FILE))


def checkpoint_to_resume(folder: Path, config: dict[str, Any]) -> Path | None:
    """Refuses a folder that holds the work of other settings."""
    if not holds_run(folder):
        return None
    try:
        earlier = _deciding(yaml.safe_load((folder / CONFIG_FILE).read_bytes()))
    except (FileNotFoundError, yaml.YAMLError, LookupError, TypeError):
        earlier = {}
    for name, value in _deciding(config).items():
        if earlier.get(name, value if earlier else ...) != value:
            raise PlainsightError(
                f"{folder} holds a run with another {name}: delete it, or choose another folder"
            )
    return folder / RESUME_FILE if (folder / RESUME_FILE).exists() else None


def _deciding(config: dict[str, Any]) -> dict[str, Any]:
    """The settings that decide the result. Devices, loggers and the like may change."""
    groups = {"model": config["model"].get("init_args", {}), "data": config["data"]}
    groups["trainer"] = {name: config["trainer"][name] for name in ("max_epochs", "max_steps")}
    flat = {f"{group}.{k}": v for group, values in groups.items() for k, v in values.items()}
    return {"model": config["model"]["class_path"], "seed": config["seed_everything"]} | flat
