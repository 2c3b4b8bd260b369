"""From what a user names to a Suspect. Each kind's libraries are imported only if it is used."""

import json
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from plainsight.audit.suspects.base import Suspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.errors import PlainsightError

PROTOCOLS = {
    "open-inference": "open_inference.OpenInference",
    "torchserve": "torchserve.TorchServe",
    "tf-serving": "tf_serving.TensorFlowServing",
    "huggingface": "huggingface.HuggingFace",
    "template": "template.Template",
}
TIMM = "timm_model.open_timm"
TRANSFORMERS = "transformers_model.open_transformers"
OPTIONAL = ("onnxruntime", "timm", "huggingface_hub", "transformers")
DEFAULTS = SuspectOptions()


def open_suspect(what: str, options: SuspectOptions = DEFAULTS) -> Suspect:
    """Open a model file or folder, a URL, `timm:NAME`, `hf:NAME`, `module:function` or
    `manual:FOLDER`. A server is sent nothing until the suspect is asked.
    """
    # No message here repeats what may be a URL, since that can hold a token.
    if what.lower().startswith(("http://", "https://")):
        if options.protocol not in PROTOCOLS:
            raise PlainsightError(f"a URL needs --protocol, one of {', '.join(PROTOCOLS)}")
        return _opener(PROTOCOLS[options.protocol])(what, options)
    path = Path(what).expanduser()
    if options.protocol or (re.search(r"://|[?@]", what) and not path.exists()):
        raise PlainsightError("the suspect's URL must start with http:// or https://")
    kind, _, name = what.partition(":")
    if (path / "config.json").is_file():
        return _opener(TIMM if _is_timm(path) else TRANSFORMERS)(str(path), options)
    if what and path.exists():
        is_onnx = path.suffix.lower() == ".onnx"
        opener = "onnx_file.open_onnx" if is_onnx else "checkpoint.open_checkpoint"
        return _opener(opener)(path, options)
    if name and kind in ("timm", "hf"):
        return _opener(TIMM if kind == "timm" else TRANSFORMERS)(name, options)
    if name and kind == "manual":
        return _opener("manual.ManualSuspect")(Path(name).expanduser(), options)
    if re.fullmatch(r"[\w./-]+:[^\W\d][\w.]*", what):
        return _opener("function.open_function")(what, options)
    raise PlainsightError(
        f"there is no file or folder {what!r}; a suspect can also be a URL, timm:NAME, hf:NAME, "
        "module:function or manual:FOLDER"
    )


def _opener(name: str) -> Callable[..., Suspect]:
    module, _, attribute = name.partition(".")
    try:
        return getattr(import_module(f"{__package__}.{module}"), attribute)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        package = "timm" if name == TIMM else error.name  # Which brings huggingface_hub.
        raise PlainsightError(f"this model needs `pip install {package}`") from None


def _is_timm(folder: Path) -> bool:
    try:
        return "architecture" in json.loads((folder / "config.json").read_bytes())
    except (ValueError, TypeError):
        raise PlainsightError(f"{folder / 'config.json'} does not describe a model") from None
