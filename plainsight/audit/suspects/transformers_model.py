"""A Hugging Face image classifier, by name or as a folder."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForImageClassification

from plainsight.audit.suspects.checkpoint import loaded_suspect
from plainsight.audit.suspects.function import FunctionSuspect
from plainsight.audit.suspects.labels import in_order
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.errors import PlainsightError
from plainsight.networks.network import Network


class _Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=images).logits


def open_transformers(source: str, options: SuspectOptions) -> FunctionSuspect:
    try:
        model, loading = AutoModelForImageClassification.from_pretrained(
            source, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        if loading["missing_keys"]:  # They would be filled with random numbers.
            raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
        processor = AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
        # A processor resizes, crops and scales. Black and white show its size and its scaling,
        # which are then applied to the whole image.
        black, white = (_processed(processor, level) for level in (0, 255))
        offset, gain = black.mean((1, 2)), (white - black).mean((1, 2))
        network = Network(_Logits(model), (-offset / gain).tolist(), (1 / gain).tolist())
        names = in_order(model.config.id2label)
    except Exception as error:
        raise PlainsightError(f"cannot load the classifier {source}: {error!s:.300}") from error
    name = f"hf:{Path(source).name if Path(source).is_dir() else source}"
    return loaded_suspect(network, name, names, (black.shape[1], black.shape[2]), options)


def _processed(processor: Any, level: int) -> torch.Tensor:
    image = Image.fromarray(np.full((256, 256, 3), level, np.uint8))
    return processor(image, return_tensors="pt")["pixel_values"][0].double()
