"""An ONNX file, run by ONNX Runtime."""

import ast
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnxruntime

from plainsight.arrays import Pixels
from plainsight.audit.suspects.function import FunctionSuspect, digest_of
from plainsight.audit.suspects.inputs import TensorInput, images_per_batch
from plainsight.audit.suspects.labels import class_names, in_order
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.replies import LABEL_KEYS, SCORE_KEYS
from plainsight.errors import PlainsightError


def open_onnx(path: Path, options: SuspectOptions) -> FunctionSuspect:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4  # Faults arrive as exceptions too.
    settings.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))
    try:
        session = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])
    except Exception as error:
        raise PlainsightError(f"{path} is not an ONNX model that can be run: {error}") from error
    if len(session.get_inputs()) != 1:
        names = [each.name for each in session.get_inputs()]
        raise PlainsightError(f"{path} must take one input, the images, but takes {names}")
    (declared,) = session.get_inputs()
    element = declared.type.removeprefix("tensor(").removesuffix(")")
    dtype = {"float": "float32", "double": "float64"}.get(element, element)
    taken = TensorInput.declared(declared.shape, dtype, options, "nchw")
    levels = taken.levels()
    output = _output([each.name for each in session.get_outputs()], options.output)

    def classify(images: Pixels) -> Any:
        (answers,) = session.run([output], {declared.name: taken.tensor(images, levels)})
        if not taken.has_batch_axis:
            return [answers]
        return answers[: len(images)] if len(answers) == taken.fixed_batch else answers

    # Exporters put large weights beside the graph, as model.onnx.data or model.onnx_data.
    beside = [path.with_name(path.name + ending) for ending in (".data", "_data")]
    return FunctionSuspect(
        classify,
        options.describe(f"{path.name} {digest_of([path, *filter(Path.is_file, beside)])}"),
        class_names(options.labels, _names(session.get_modelmeta().custom_metadata_map)),
        taken.fixed_batch
        or options.batch_size
        or images_per_batch(taken.size or (64, 64), pixels=2**16, most=64),
    )


def _output(names: list[str], chosen: str | None) -> str:
    if chosen is None and len(names) == 1:
        return names[0]
    for name in [chosen] if chosen else SCORE_KEYS + LABEL_KEYS:
        if name in names:
            return name
    raise PlainsightError(f"choose one of the model's outputs with --output: {', '.join(names)}")


def _names(metadata: dict[str, str]) -> list[str] | None:
    """ONNX has no field for class names, so exporters write a list or mapping into its notes."""
    for key in ("names", "labels", "classes", "id2label"):
        with suppress(LookupError, ValueError, SyntaxError, TypeError):
            return in_order(ast.literal_eval(metadata[key]))
    return None
