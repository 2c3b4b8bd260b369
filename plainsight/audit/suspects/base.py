"""What the audit needs of any suspect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # Reading replies needs no numpy.
    from plainsight.arrays import Pixels


@dataclass(frozen=True)
class Answer:
    """A suspect's top label for one image and, where it gives them, its scores by label."""

    label: str
    scores: Mapping[str, float] | None = None


class Suspect(Protocol):
    @property
    def name(self) -> str:
        """Says which model this is, the same on every run. It is stored, so it holds no token."""

    @property
    def dialect(self) -> Mapping[str, object]:
        """JSON that tells `replies.read_reply` how to read this suspect's replies."""

    def ask(self, images: "Pixels") -> Iterator[tuple[int, str]]:
        """Yield (index, raw reply) for each image as it arrives, or raise PlainsightError.

        Every reply that arrived is yielded before an error is raised, so none is paid for twice.
        """

    def close(self) -> None: ...
