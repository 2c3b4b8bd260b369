"""A timm model, by name or as a folder with config.json and model.safetensors."""

import json
from pathlib import Path
from typing import Any

import timm
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from timm.data import ImageNetInfo, infer_imagenet_subset
from torch import nn
from torchvision.transforms import Grayscale

from plainsight.audit.suspects.checkpoint import loaded_suspect
from plainsight.audit.suspects.function import FunctionSuspect
from plainsight.audit.suspects.labels import in_order
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.errors import PlainsightError
from plainsight.networks.network import Network


def open_timm(source: str, options: SuspectOptions) -> FunctionSuspect:
    # timm's own loader falls back on pickles, and a suspect's files are not to be trusted.
    try:
        config = json.loads(_file(source, "config.json").read_bytes())
        config = config.get("pretrained_cfg", {}) | config  # Older exports are flat.
        if not timm.is_model(config["architecture"]):
            raise ValueError(f"timm has no architecture {config['architecture']!r}")
        channels, height, width = config["input_size"]
        arguments = {"num_classes": config["num_classes"], "in_chans": channels}
        if "global_pool" in config:
            arguments["global_pool"] = config["global_pool"]
        arguments |= config.get("model_args", {})
        if not arguments["num_classes"]:
            raise ValueError("it has no classifier head")
        network = timm.create_model(
            config["architecture"], pretrained=False, checkpoint_path=None, **arguments
        )
        network.load_state_dict(load_file(_file(source, "model.safetensors")))
        mean, deviation, names = config["mean"], config["std"], _names(config)
        if channels == 1:
            network, mean, deviation = nn.Sequential(Grayscale(), network), mean * 3, deviation * 3
        network = Network(network, mean[:3], deviation[:3])
    except Exception as error:
        raise PlainsightError(f"cannot load the timm model {source}: {error!s:.300}") from error
    return loaded_suspect(network, f"timm:{Path(source).name}", names, (height, width), options)


def _file(source: str, name: str) -> Path:
    if Path(source).is_dir():
        return Path(source, name)
    if "/" not in source:
        known = timm.get_pretrained_cfg(source)
        if known is None or not known.hf_hub_id:
            raise ValueError("timm knows no pretrained model of that name")
        source = known.hf_hub_id
    return Path(hf_hub_download(source, name))


def _names(config: dict[str, Any]) -> list[str] | None:
    if names := config.get("label_names") or config.get("labels"):
        return in_order(names)
    if subset := infer_imagenet_subset(config):
        return in_order(ImageNetInfo(subset).label_descriptions())
    return None
