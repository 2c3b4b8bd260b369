"""Augmentation of a whole batch at once, on its device, from torch's global generator."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

# torchvision draws once for each call, so a batch goes to it in this many images at a time.
IMAGES_PER_DRAW = 8


def shift(pixels: Tensor, corners: Tensor, reach: int) -> Tensor:
    """Pad (N, H, W, 3) with `reach` black pixels, and crop each image at its (row, column)."""
    count, height, width, channels = pixels.shape
    padded = pad(pixels, (0, 0, reach, reach, reach, reach)).contiguous()
    # Each row of a crop is one run of bytes, and copying runs is far faster than indexing pixels.
    runs = padded.view(-1).unfold(0, width * channels, channels)
    first_rows = torch.arange(count, device=pixels.device) * padded.shape[1] + corners[:, 0]
    rows = first_rows[:, None] + torch.arange(height, device=pixels.device)
    starts = rows * padded.shape[2] + corners[:, 1:]
    return runs.index_select(0, starts.view(-1)).view(pixels.shape)


def random_shift(pixels: Tensor, reach: int) -> Tensor:
    corners = torch.randint(2 * reach + 1, (len(pixels), 2), device=pixels.device)
    return shift(pixels, corners, reach)


def flip_half(pixels: Tensor) -> Tensor:
    """Mirror the first half of a batch. Batches are shuffled, so it is a random half."""
    half = len(pixels) // 2
    return torch.cat([pixels[:half].flip(2), pixels[half:]])


def in_groups(transform: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
    """Apply one of torchvision's random transforms to (N, H, W, 3)."""
    groups = pixels.permute(0, 3, 1, 2).split(IMAGES_PER_DRAW)
    return torch.cat([transform(group).permute(0, 2, 3, 1) for group in groups])
