"""Classifier networks by name, their checkpoints, and fast inference. No Lightning here."""

from plainsight.networks.checkpoint import Checkpoint, load_checkpoint
from plainsight.networks.inference import mixed_precision, predict_logits, to_inputs
from plainsight.networks.network import Network, build_network

__all__ = [
    "Checkpoint",
    "Network",
    "build_network",
    "load_checkpoint",
    "mixed_precision",
    "predict_logits",
    "to_inputs",
]
