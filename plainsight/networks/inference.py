"""From stored pixels to logits."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from plainsight.arrays import Pixels

# Batches of about this many pixels keep a CPU's activations in its caches.
CPU_BATCH_PIXELS = 128 * 32 * 32
GPU_BATCH_PIXELS = 2048 * 32 * 32


def to_inputs(pixels: Tensor | Pixels) -> Tensor:
    """8-bit (N, H, W, 3) to [0, 1] (N, 3, H, W), which is then channels_last with no reordering."""
    if isinstance(pixels, np.ndarray):
        pixels = torch.from_numpy(pixels.astype(np.float32, order="C"))
    return pixels.permute(0, 3, 1, 2) / 255


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device | str = "cpu") -> torch.autocast:
    """A context that computes in bfloat16 where the hardware has it."""
    device = torch.device(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device))


def predict_logits(network: nn.Module, pixels: Pixels) -> NDArray[np.float32]:
    """Logits (N, classes) for any number of images, on the network's device.

    It computes in fp32. Inside `with mixed_precision():` it is faster and less exact.
    """
    device = next(network.parameters()).device
    budget = CPU_BATCH_PIXELS if device.type == "cpu" else GPU_BATCH_PIXELS
    size = max(8, budget // (pixels.shape[1] * pixels.shape[2]))
    with torch.no_grad():
        logits = [
            network(to_inputs(torch.from_numpy(pixels[start : start + size].copy()).to(device)))
            for start in range(0, max(len(pixels), 1), size)
        ]
    return torch.cat(logits).float().cpu().numpy()
