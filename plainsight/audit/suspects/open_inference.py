"""The Open Inference Protocol over REST, as KServe, Triton and MLServer speak it."""

import json
from typing import Any

import numpy as np

from plainsight.arrays import Pixels
from plainsight.audit.suspects.inputs import TensorInput
from plainsight.audit.suspects.tensor_endpoint import TensorEndpoint, json_array

# MLServer and KServe leave a model's inputs undeclared unless its author lists them.
UNDECLARED = {"name": "input", "datatype": "FP32", "shape": []}


class OpenInference(TensorEndpoint):
    VERB = "/infer"
    METADATA = ""

    def declared_input(self, metadata: Any) -> TensorInput | None:
        (self._declared,) = (metadata or {}).get("inputs") or [UNDECLARED]
        self._head = {key: self._declared[key] for key in ("name", "datatype")}
        if self._head["datatype"] == "BYTES":
            return None
        dtype = self._head["datatype"].replace("FP", "float").lower()
        return TensorInput.declared(self._declared["shape"], dtype, self.options, "nchw")

    def batch_size(self, images: Pixels) -> int:
        takes_one_file = self.input is None and self._declared.get("shape") in ([1], [1, 1])
        return 1 if takes_one_file else super().batch_size(images)

    def body(self, images: Pixels) -> bytes:
        if self.input is None:
            shape = [len(images), 1][: len(self._declared.get("shape") or [-1])]
            data = json.dumps(self.encoded(images)).encode()
        else:
            numerals = self.numerals(self.input, images)
            shape, data = list(numerals.shape), json_array(numerals.ravel())
        head = json.dumps(self._head | {"shape": shape}).removesuffix("}").encode()
        return b'{"inputs": [%b, "data": %b}]}' % (head, data)

    def rows(self, reply: Any, count: int) -> dict[str, list[Any]]:
        rows = {}
        for output in reply["outputs"]:
            # Data may be flat or nested. As objects, the numbers stay as they were sent.
            values = np.array(output["data"], object).reshape(output["shape"])
            one_bare_row = count == 1 and values.squeeze().ndim <= 1
            if not one_bare_row and len(values) != count:
                raise ValueError
            rows[output["name"]] = values.reshape(count, -1).tolist()
        return rows
