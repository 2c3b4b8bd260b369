"""Hugging Face's hosted inference: an image's bytes, and [{"label": ..., "score": ...}] back."""

from plainsight.arrays import Pixels
from plainsight.audit.suspects.connection import Connection
from plainsight.audit.suspects.endpoint import Endpoint
from plainsight.audit.suspects.options import SuspectOptions

# Dedicated endpoints choose their decoder and their encoder by these two.
HEADERS = {"Content-Type": "image/png", "Accept": "application/json"}


class HuggingFace(Endpoint):
    def __init__(self, url: str, options: SuspectOptions) -> None:
        super().__init__(Connection(url, options), options)

    def query(self, images: Pixels) -> list[str]:
        return [self.post(content=self.png(images[0]), headers=HEADERS)]
