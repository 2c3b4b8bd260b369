"""Names for the arrays that pass between packages."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""8-bit RGB with channels last: one image (H, W, 3) or a stack (N, H, W, 3)."""

Levels = NDArray[np.float32]
"""A change to pixels, in 8-bit levels, with channels last."""

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
"""What red, green and blue each add to brightness."""
