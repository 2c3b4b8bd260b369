"""Reading the checkpoint that `fit` writes for a classifier."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from plainsight.errors import PlainsightError
from plainsight.networks.network import Network, build_network

CHECKPOINT_FILE = "model.ckpt"
FORMAT_VERSION = 1
MAX_SIDE = 4096


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    """Frozen, in eval mode, on the CPU."""
    name: str
    classes: tuple[str, ...]
    image_size: tuple[int, int]
    """Height and width."""
    training: dict[str, Any]
    """The seed, recipe and data that it was trained with."""


def describe(
    name: str, classes: tuple[str, ...], image_size: tuple[int, int], training: dict[str, Any]
) -> dict[str, Any]:
    """What a Lightning checkpoint needs beside its `state_dict` for `load_checkpoint`."""
    return {
        "plainsight": {
            "version": FORMAT_VERSION,
            "network": name,
            "classes": list(classes),
            "image_size": list(image_size),
            "training": training,
        }
    }


def read_weights_file(path: Path) -> Any:
    """The content of a checkpoint, without running anything in it."""
    if not path.is_file():
        raise PlainsightError(f"no checkpoint at {path}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Damaged files fail in a dozen ways inside the unpickler.
        raise PlainsightError(f"{path} is damaged, or holds more than weights") from error


def load_checkpoint(path: str | Path) -> Checkpoint:
    """Open a classifier's checkpoint, given as the file or as its run's folder."""
    path = Path(path) / CHECKPOINT_FILE if Path(path).is_dir() else Path(path)
    content = read_weights_file(path)
    try:
        about = content["plainsight"]
        if about["version"] > FORMAT_VERSION:
            raise PlainsightError(f"{path} was written by a later Plainsight; please upgrade")
        classes = tuple(map(str, about["classes"]))
        height, width = map(int, about["image_size"])
        if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
            raise PlainsightError(f"{path} claims images of {height}×{width} pixels")
        training = dict(about["training"])
        private = bool(training.get("recipe", {}).get("dp_noise"))
        with torch.random.fork_rng(devices=[]):  # Opening a file must not move a run's seed.
            network = build_network(about["network"], len(classes), group_norm=private)
        weights = content["state_dict"].items()
        network.load_state_dict({key.removeprefix("network."): value for key, value in weights})
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise PlainsightError(f"{path} is not a classifier's checkpoint from `fit`") from error
    network.eval().requires_grad_(False)
    return Checkpoint(network, about["network"], classes, (height, width), training)
