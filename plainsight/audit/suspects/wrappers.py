"""Suspects that tell less than the one they wrap."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import cast

from plainsight.arrays import Pixels
from plainsight.audit.suspects.base import Suspect
from plainsight.audit.suspects.replies import make_dialect, read_reply
from plainsight.errors import PlainsightError


class LabelsOnly:
    """Gives the top label and no scores."""

    def __init__(self, suspect: Suspect) -> None:
        self._suspect = suspect
        self.name = f"{suspect.name}, labels only"
        self.dialect = make_dialect()

    def ask(self, images: Pixels) -> Iterator[tuple[int, str]]:
        dialect = self._suspect.dialect
        for index, raw in self._suspect.ask(images):
            yield index, json.dumps(self._told(read_reply(dialect, raw).label, images[index]))

    def close(self) -> None:
        self._suspect.close()

    def _told(self, label: str, image: Pixels) -> str:
        return label


class Noisy(LabelsOnly):
    """Gives the top label, but for a `share` of all images one drawn uniformly from its classes.

    The noise depends on the seed and the image alone, so order and resuming do not change it.
    """

    def __init__(self, suspect: Suspect, share: float, seed: int) -> None:
        super().__init__(suspect)
        self.name = f"{suspect.name}, noise {share} with seed {seed}"
        self._share = share
        self._seed = f"{seed}:".encode()
        self._classes = cast(Sequence[str], suspect.dialect.get("classes"))
        if not 0 <= share <= 1:
            raise PlainsightError(f"the share of noisy answers must be from 0 to 1, not {share}")
        if not self._classes:
            raise PlainsightError("a noisy suspect needs class names to draw from")

    def _told(self, label: str, image: Pixels) -> str:
        digest = hashlib.sha256(self._seed + image.tobytes()).digest()
        if int.from_bytes(digest[:6]) / 2**48 >= self._share:
            return label
        return self._classes[int.from_bytes(digest[6:]) % len(self._classes)]
