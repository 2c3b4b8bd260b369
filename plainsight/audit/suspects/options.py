"""The settings for reaching a suspect. Light enough for `--help` to import."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from plainsight.errors import PlainsightError

ProtocolName = Literal["open-inference", "torchserve", "tf-serving", "huggingface", "template"]
Scaling = Literal["unit", "imagenet", "signed", "byte"]
Layout = Literal["nchw", "nhwc"]

LARGEST_SIZE = 4096
MOST_CONNECTIONS = 256


@dataclass(frozen=True)
class SuspectOptions:
    """How to reach the suspect.

    Args:
        protocol: What the server at a URL speaks.
        token_env: The environment variable that holds the token (PLAINSIGHT_TOKEN unless given).
            The token is sent as a bearer token, or wherever the URL or template says {token}.
        template: A YAML file that describes the request, for `--protocol template`.
        labels: Class names in the model's order: one a line, or JSON.
        size: The side in pixels to resize queries to, where the model does not fix it.
        scaling: What a float input of an ONNX file or a server expects: 0 to 1 (unit), ImageNet's
            mean and deviation (imagenet), -1 to 1 (signed) or 0 to 255 (byte).
        layout: The order of that input's axes, where its shape does not tell.
        output: The name of the output that holds the answer, where there are several.
        batch_size: Images in one call or request, where the model takes several.
        rate: The most requests a second.
        concurrency: The most requests in flight at once.
        timeout: Seconds to wait for one reply.
        patience: Seconds to keep retrying a busy or unreachable server.
    """

    protocol: ProtocolName | None = None
    token_env: str | None = None
    template: Path | None = None
    labels: Path | None = None
    size: int | None = None
    scaling: Scaling = "unit"
    layout: Layout | None = None
    output: str | None = None
    batch_size: int | None = None
    rate: float | None = None
    concurrency: int = 4
    timeout: float = 60.0
    patience: float = 120.0

    def __post_init__(self) -> None:
        for name in ("size", "batch_size", "rate", "concurrency", "timeout", "patience"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise PlainsightError(f"--{name} must be a number above 0, not {value}")
        for name, most in (("size", LARGEST_SIZE), ("concurrency", MOST_CONNECTIONS)):
            if (getattr(self, name) or 0) > most:
                raise PlainsightError(f"--{name} can be at most {most}")

    def describe(self, model: str) -> str:
        """A suspect's name: the model, and the settings that change its answers."""
        changed = [
            f"{name} {getattr(self, name)}"
            for name in ("size", "scaling", "layout", "output")
            if getattr(self, name) != getattr(SuspectOptions, name)
        ]
        return ", ".join([model, *changed])
