"""TorchServe: an image's bytes to /predictions/MODEL, and {"tabby": 0.38, ...} back."""

from plainsight.arrays import Pixels
from plainsight.audit.suspects.connection import Connection
from plainsight.audit.suspects.endpoint import Endpoint
from plainsight.audit.suspects.options import SuspectOptions


class TorchServe(Endpoint):
    def __init__(self, url: str, options: SuspectOptions) -> None:
        path = options.output.split(".") if options.output else ()
        super().__init__(Connection(url, options), options, path)

    def query(self, images: Pixels) -> list[str]:
        return [self.post(content=self.png(images[0]), headers={"Content-Type": "image/png"})]
