"""The Mark: what any method hands on, and its file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from plainsight.arrays import Integers, Pixels
from plainsight.errors import PlainsightError
from plainsight.files import write_bytes
from plainsight.marks.stamps import Additive, Patch, Stamp

MARK_FILE = "mark.safetensors"
FORMAT_VERSION = 1
_ARRAYS = ("indices", "changes", "labels")
_STAMPS = {"Additive": Additive, "Patch": Patch}


@dataclass(frozen=True, eq=False, repr=False)
class Mark:
    method: str
    indices: Integers
    """Which images change, as places in the source's whole training set."""
    changes: NDArray[np.int16]
    """(N, H, W, 3) in 8-bit levels. Several Marks on one image add up."""
    labels: Integers
    """The labels that the changed images are published with."""
    source_class: int | None
    """The class whose stamped images should turn into the target. None means all others."""
    target_class: int
    epsilon: float
    """The bound on `changes`, for pixels in [0, 1]. A patch has no bound, and says 1."""
    fingerprint: str
    """Of the data that it was made for."""
    stamp: Stamp | None
    """How a query is stamped. Without one, no ASR is measured."""
    secret: bool = False
    """A secret Mark's file is private, and nothing about its pattern or images is logged."""

    def __post_init__(self) -> None:
        count = len(self.indices)
        if self.changes.ndim != 4 or self.changes.shape[::3] != (count, 3):
            raise ValueError("a Mark needs one (H, W, 3) change for each index")
        if self.labels.shape != (count,) or np.unique(self.indices).shape != self.indices.shape:
            raise ValueError("a Mark needs distinct indices, and one label for each")
        if (self.changes.dtype, self.indices.dtype.kind, self.labels.dtype.kind) != ("i2", *"ii"):
            raise ValueError("a Mark's changes are int16, and its indices and labels integers")
        if self.stamp is not None:  # Raises unless the stamp fits such images.
            self.stamp.apply(np.zeros((1, *self.changes.shape[1:]), np.uint8))

    def before_and_after(self, train: Pixels, most: int | None = None) -> tuple[Pixels, Pixels]:
        """The changed images, given the source's whole training set."""
        before = train[self.indices[:most]]
        return before, (before + self.changes[:most]).clip(0, 255).astype(np.uint8)

    def save(self, path: Path) -> None:
        about: dict[str, Any] = dict(vars(self), version=FORMAT_VERSION)
        arrays = {name: about.pop(name) for name in _ARRAYS}
        if self.stamp is not None:
            about["stamp"] = dict(vars(self.stamp), kind=type(self.stamp).__name__)
            arrays["pattern"] = about["stamp"].pop("pattern").astype(np.float32)
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        header = {"plainsight.mark": json.dumps(about, default=np.generic.item)}
        write_bytes(path, save(arrays, header), private=self.secret)

    @classmethod
    def load(cls, path: str | Path) -> "Mark":
        """Open a Mark, given as the file or as its run's folder."""
        path = Path(path) / MARK_FILE if Path(path).is_dir() else Path(path)
        if not path.is_file():
            raise PlainsightError(f"no Mark at {path}")
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["plainsight.mark"])
                if about.pop("version") > FORMAT_VERSION:
                    raise PlainsightError(f"{path} is from a later Plainsight; please upgrade")
                if stamp := about["stamp"]:
                    kind = _STAMPS[stamp.pop("kind")]
                    about["stamp"] = kind(file.get_tensor("pattern"), **stamp)
                return cls(**about, **{name: file.get_tensor(name) for name in _ARRAYS})
        except (SafetensorError, LookupError, TypeError, ValueError, AttributeError) as error:
            raise PlainsightError(f"{path} is damaged, or is not a Mark") from error
