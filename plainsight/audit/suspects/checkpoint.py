"""A checkpoint that `fit` wrote, or any other PyTorch network, as a suspect."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from plainsight.audit.suspects.function import FunctionSuspect, digest_of
from plainsight.audit.suspects.inputs import square
from plainsight.audit.suspects.labels import class_names
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.errors import PlainsightError
from plainsight.networks.checkpoint import CHECKPOINT_FILE, load_checkpoint
from plainsight.networks.inference import predict_logits
from plainsight.resizing import Size, resized

USUAL_BATCH = 512


def network_suspect(
    network: nn.Module,
    name: str,
    classes: Sequence[str] | None = None,
    size: Size | None = None,
    batch_size: int | None = None,
) -> FunctionSuspect:
    """Audit `network`, which takes images (N, 3, H, W) from 0 to 1. It is put in eval mode."""
    network.eval()
    digest = digest_of(
        weight.cpu().contiguous().view(-1).view(torch.uint8).numpy().data
        for weight in network.state_dict().values()
    )
    return FunctionSuspect(
        lambda images: predict_logits(network, resized(images, size)),
        f"{name} {digest}",
        classes,
        batch_size or USUAL_BATCH,
    )


def loaded_suspect(
    network: nn.Module,
    name: str,
    classes: Sequence[str] | None,
    size: Size,
    options: SuspectOptions,
) -> FunctionSuspect:
    """A network from a file, on the best device and with the user's options."""
    return network_suspect(
        network.to("cuda" if torch.cuda.is_available() else "cpu", torch.float32),
        options.describe(name),
        class_names(options.labels, classes),
        square(options.size) or size,
        options.batch_size,
    )


def open_checkpoint(path: Path, options: SuspectOptions) -> FunctionSuspect:
    if path.is_dir() and not (path / CHECKPOINT_FILE).exists():
        raise PlainsightError(f"{path} holds neither a run's {CHECKPOINT_FILE} nor a config.json")
    saved = load_checkpoint(path)
    name = f"{saved.name} checkpoint"
    return loaded_suspect(saved.network, name, saved.classes, saved.image_size, options)
