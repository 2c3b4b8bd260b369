"""The key, its commitment, the draw, and the file that holds them (docs/formats.md)."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from plainsight.arrays import Levels, Pixels
from plainsight.errors import PlainsightError
from plainsight.files import write_bytes
from plainsight.marks.lineup import Examples, Group, Lineup

KEY_FILE = "owner.key"
"""Its name in a run's folder."""

MAGIC = b"plainsight-key"
FORMAT_VERSION = 1
MAX_BYTES = 2**31
_OF_A_GROUP = ("candidates", "originals", "liking")

Draw = tuple[int, ...]
"""The real candidate of each group."""


@dataclass(frozen=True)
class Chosen:
    """An image to be marked."""

    name: str
    sha256: str
    """Of the original."""
    group: int


@dataclass(frozen=True)
class Terms:
    """What the owner settles before the draw, besides the lineup."""

    strength: float | None
    queries: int
    rounds: int
    beacon: str | None = None
    """Names a public value, not yet known, that the draw is to depend on."""


@dataclass(frozen=True, eq=False, repr=False)
class Key:
    lineup: Lineup
    chosen: tuple[Chosen, ...]
    thumbnails: Pixels
    """One of each chosen image, unmarked."""
    terms: Terms
    secret: bytes

    @cached_property
    def body(self) -> bytes:
        """Everything in the key. A key that was loaded keeps the bytes that it was stored as."""
        about = {
            "secret": self.secret.hex(),
            "labels": list(self.lineup.examples),
            "groups": [group.label for group in self.lineup.groups],
            "amplitude": self.lineup.amplitude,
            "terms": asdict(self.terms),
            "chosen": [asdict(each) for each in self.chosen],
        }
        arrays: dict[str, np.ndarray] = {"thumbnails": self.thumbnails}
        for i, group in enumerate(self.lineup.groups):
            arrays |= {f"{name}.{i}": getattr(group, name) for name in _OF_A_GROUP}
        for i, examples in enumerate(self.lineup.examples.values()):
            arrays |= {f"typical.{i}": examples.typical, f"carriers.{i}": examples.carriers}
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return json.dumps(about).encode() + b"\n" + save(arrays)

    @cached_property
    def commitment(self) -> str:
        """Safe to publish: the secret inside salts it."""
        return hashlib.sha256(self.body).hexdigest()

    def draw(self, outside: str | None = None) -> Draw:
        """Uniform and independent for each group. `outside` is the value that the beacon gave."""
        if self.terms.beacon is None and outside is not None:
            raise PlainsightError(
                "this key was made without --beacon, so it takes no outside value"
            )
        if self.terms.beacon is not None and not outside:
            raise PlainsightError("this key's draw waits for its beacon's value: pass --outside")
        seeds = (
            json.dumps(["draw", self.secret.hex(), self.commitment, outside, group]).encode()
            for group in range(len(self.lineup.groups))
        )
        # Reducing 256 bits is uniform to within 2^-246.
        return tuple(
            int.from_bytes(hashlib.sha256(seed).digest()) % self.lineup.choices for seed in seeds
        )

    def patterns(self, draw: Draw) -> list[Levels]:
        """The pattern, from -1 to 1, for each chosen image."""
        real = [group.pattern(one) for group, one in zip(self.lineup.groups, draw, strict=True)]
        return [real[each.group] for each in self.chosen]

    def has_images_in(self, folder: Path) -> bool:
        """Whether the originals or the marked files lie there, by their names."""
        return any((folder / each.name).exists() for each in self.chosen)

    def to_bytes(self) -> bytes:
        return b"%s %d %s\n%s" % (MAGIC, FORMAT_VERSION, self.commitment.encode(), self.body)

    def save(self, path: Path) -> None:
        try:
            write_bytes(path, self.to_bytes(), private=True, overwrite=False)
        except FileExistsError:
            raise PlainsightError(f"{path} exists, and a key is never overwritten") from None

    @classmethod
    def load(cls, path: str | Path) -> "Key":
        """Open a key, given as the file or as the folder of the run that made it."""
        path = Path(path) / KEY_FILE if Path(path).is_dir() else Path(path)
        if not path.is_file():
            raise PlainsightError(f"there is no key at {path}")
        try:
            with path.open("rb") as file:
                magic, version, commitment = file.readline(200).split()
                if magic == MAGIC and int(version) > FORMAT_VERSION:
                    raise PlainsightError(f"{path} is a key of a later version; please upgrade")
                if (magic, version) != (MAGIC, b"1") or path.stat().st_size > MAX_BYTES:
                    raise ValueError
                key = _parse(file.read())
            if key.commitment != commitment.decode():
                raise ValueError
        except (SafetensorError, LookupError, TypeError, ValueError, RecursionError):
            # Without the cause, which could quote what the key holds.
            raise PlainsightError(f"{path} is damaged, or is not a Plainsight key") from None
        return key


def _parse(body: bytes) -> Key:
    line, _, stored = body.partition(b"\n")
    about, arrays = json.loads(line), load(stored)
    groups = tuple(
        Group(str(label), **{name: arrays[f"{name}.{i}"] for name in _OF_A_GROUP})
        for i, label in enumerate(about["groups"])
    )
    examples = {
        label: Examples(arrays[f"typical.{i}"], arrays[f"carriers.{i}"])
        for i, label in enumerate(about["labels"])
    }
    key = Key(
        Lineup(groups, examples, about["amplitude"]),
        tuple(Chosen(**each) for each in about["chosen"]),
        arrays["thumbnails"],
        Terms(**about["terms"]),
        bytes.fromhex(about["secret"]),
    )
    vars(key)["body"] = body
    return key


def beside(key_path: Path, ending: str) -> Path:
    """A file that belongs to the key: its commitment, timestamp, draw, ledger or preview."""
    key_path = key_path / KEY_FILE if key_path.is_dir() else key_path
    return key_path.with_name(f"{key_path.name}.{ending}")
