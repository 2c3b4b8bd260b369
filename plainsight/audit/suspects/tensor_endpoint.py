"""What Open Inference and TensorFlow Serving share: declared inputs, and batches as JSON."""

import base64
import json
from abc import abstractmethod
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Pixels
from plainsight.audit.suspects.connection import Connection, Rejected
from plainsight.audit.suspects.endpoint import Endpoint
from plainsight.audit.suspects.inputs import TensorInput, images_per_batch
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.replies import share_of
from plainsight.errors import PlainsightError

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
NO_SUCH_ROUTE = (400, 403, 404, 405, 501)  # A gateway may pass on requests for answers alone.
REQUEST_PIXELS = 2**17  # About 4 MB of JSON.
USUAL_BATCH = 32


class TensorEndpoint(Endpoint):
    VERB: str
    """What follows the model's URL in a request for answers."""
    METADATA: str
    """What follows it in a request for the model's description."""

    def __init__(self, url: str, options: SuspectOptions) -> None:
        address, mark, query = url.partition("?")
        address = address.rstrip("/").removesuffix(self.VERB)
        super().__init__(Connection(address + self.VERB + mark + query, options), options)

    @abstractmethod
    def declared_input(self, metadata: Any) -> TensorInput | None:
        """The tensor that the model takes, or None if it takes image files."""

    @abstractmethod
    def body(self, images: Pixels) -> bytes: ...

    @abstractmethod
    def rows(self, reply: Any, count: int) -> dict[str, list[Any]]:
        """Each output by name, with a row for each of the `count` images that were sent."""

    @cached_property
    def input(self) -> TensorInput | None:
        url = self.connection.url
        url = url.copy_with(path=url.path.removesuffix(self.VERB) + self.METADATA)
        try:
            return self.declared_input(json.loads(self.connection.send("GET", url)))
        except Rejected as rejection:
            if rejection.status not in NO_SUCH_ROUTE:
                raise
            return self.declared_input(None)
        except MALFORMED:
            raise PlainsightError(f"{self.name} does not describe a model with one input") from None

    def batch_size(self, images: Pixels) -> int:
        taken = self.input
        size = (taken and taken.size) or (images.shape[1], images.shape[2])
        usual = images_per_batch(size, REQUEST_PIXELS, USUAL_BATCH)
        return (taken and taken.fixed_batch) or self.options.batch_size or usual

    def query(self, images: Pixels) -> list[str]:
        sent = (self.input and self.input.fixed_batch) or len(images)
        headers = {"Content-Type": "application/json"}
        try:
            text = self.post(sent, content=self.body(images), headers=headers)
        except Rejected as rejection:
            if rejection.status not in (400, 413, 422):
                raise
            raise PlainsightError(f"{rejection}; see --batch_size, --size and --layout") from None
        try:
            outputs = self.rows(json.loads(text), sent)
            if chosen := self.options.output:
                if chosen not in outputs:
                    raise PlainsightError(f"--output must be one of {list(outputs)!r:.200}")
                outputs = {chosen: outputs[chosen]}
            if {len(rows) for rows in outputs.values()} != {sent}:
                raise ValueError
        except MALFORMED:
            raise PlainsightError(
                f"the suspect's reply does not hold {sent} answers: {text[:80]!r}"
            ) from None
        named = ({name: outputs[name][row] for name in outputs} for row in range(len(images)))
        return [share_of(row if len(row) > 1 else row.popitem()[1]) for row in named]

    def encoded(self, images: Pixels) -> list[str]:
        return [base64.b64encode(self.png(image)).decode() for image in images]

    def numerals(self, taken: TensorInput, images: Pixels) -> NDArray[np.bytes_]:
        """The input with each number as text. Only 768 can occur, so each is spelled once."""
        return taken.tensor(images, _spelled_levels(taken))


@lru_cache(maxsize=8)
def _spelled_levels(taken: TensorInput) -> NDArray[np.bytes_]:
    return np.array([[str(level) for level in channel] for channel in taken.levels()], np.bytes_)


def json_array(numerals: NDArray[np.bytes_]) -> bytes:
    """Nested JSON lists, many times faster than `json.dumps` makes them."""
    text = numerals[..., None].view(np.uint8)
    while text.ndim > 1:
        *outer, count, width = text.shape
        joined = np.zeros((*outer, count, width + 2), np.uint8)
        joined[..., 1:-1] = text
        joined[..., -1] = ord(",")
        joined[..., 0, 0], joined[..., -1, -1] = b"[]"
        text = joined.reshape(*outer, -1)
    return text.tobytes().translate(None, b"\0")
