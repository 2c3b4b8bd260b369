"""TensorFlow Serving's REST `predict`, in row format, with the default signature."""

import json
from typing import Any

from plainsight.arrays import Pixels
from plainsight.audit.suspects.inputs import TensorInput
from plainsight.audit.suspects.tensor_endpoint import TensorEndpoint, json_array

FLOAT_TYPES = {"half": "float16", "float": "float32", "double": "float64"}


class TensorFlowServing(TensorEndpoint):
    VERB = ":predict"
    METADATA = "/metadata"

    def declared_input(self, metadata: Any) -> TensorInput | None:
        if metadata is None:
            return TensorInput.declared([], "float32", self.options, "nhwc")
        signature = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
        (declared,) = signature["inputs"].values()
        dtype = declared["dtype"].removeprefix("DT_").lower()
        if dtype == "string":
            return None
        # Protocol buffers write 64-bit integers as text.
        shape = [int(axis["size"]) for axis in declared["tensor_shape"].get("dim", [])]
        return TensorInput.declared(shape, FLOAT_TYPES.get(dtype, dtype), self.options, "nhwc")

    def body(self, images: Pixels) -> bytes:
        if self.input is None:
            instances = [{"b64": image} for image in self.encoded(images)]
            return json.dumps({"instances": instances}).encode()
        return b'{"instances": %b}' % json_array(self.numerals(self.input, images))

    def rows(self, reply: Any, count: int) -> dict[str, list[Any]]:
        predictions = reply["predictions"]
        if not isinstance(predictions, list):
            raise ValueError
        if self.input and not self.input.has_batch_axis:
            predictions = [predictions]
        if isinstance(predictions[0], dict):  # Outputs are named only if there are several.
            return {name: [row[name] for row in predictions] for name in predictions[0]}
        return {self.options.output or "": predictions}
