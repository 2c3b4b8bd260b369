import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.errors import PlainsightError
from plainsight.resizing import resized
from tests.audit.suspects.servers import answers_of, labels_of, random_images

IMAGES = random_images(7, side=16)
SMALL = resized(IMAGES, (6, 4))
FIRST = SMALL.transpose(0, 3, 1, 2)
IMAGENET = (SMALL / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
WEIGHTS = np.random.default_rng(0).normal(size=(72, 5)).astype(np.float32) / 500


def linear_model(path, shape, dtype="float32", weights=WEIGHTS, outputs=("y",), notes=None):
    nodes = [
        helper.make_node("Cast", ["images"], ["floats"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Flatten", ["floats"], ["flat"], axis=len(shape) - 3),
        helper.make_node("MatMul", ["flat", "weights"], [outputs[-1]]),
    ]
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        "linear",
        [helper.make_tensor_value_info("images", element, shape)],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, notes or {})
    path.unlink(missing_ok=True)
    path.with_suffix(".onnx.data").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")
    return str(path)


@pytest.mark.parametrize(
    ("shape", "dtype", "scaling", "tensor"),
    [
        (["n", 3, 6, 4], "float32", "unit", FIRST / 255),
        ([None, 6, 4, 3], "float32", "imagenet", IMAGENET),
        ([3, 3, 6, 4], "float16", "signed", FIRST / 127.5 - 1),
        ([1, 6, 4, 3], "float64", "byte", SMALL),
        (["n", 6, 4, 3], "uint8", "unit", SMALL),
        ([3, 6, 4], "int32", "unit", FIRST),
        (["n", 1, 6, 4], "float32", "unit", SMALL @ [0.299, 0.587, 0.114] / 255),
    ],
)
def test_layouts_types_scalings_and_fixed_batches(tmp_path, shape, dtype, scaling, tensor):
    flat = tensor.reshape(7, -1)
    weights = WEIGHTS[: flat.shape[1]]
    model = linear_model(tmp_path / "m.onnx", shape, dtype, weights)
    answers = answers_of(open_suspect(model, SuspectOptions(scaling=scaling)), IMAGES)
    for answer, odds in zip(answers, np.exp(flat @ weights), strict=True):
        scores = [answer.scores[str(index)] for index in range(5)]
        assert scores == pytest.approx(odds / odds.sum(), rel=1e-4)


def test_names_outputs_and_identity(tmp_path):
    path, shape = tmp_path / "m.onnx", ["n", 3, 6, 4]
    notes = {"names": str(dict(enumerate("abcde")))}
    suspect = open_suspect(linear_model(path, shape, outputs=("flat", "logits"), notes=notes))
    expected = ["abcde"[index] for index in (FIRST.reshape(7, -1) @ WEIGHTS).argmax(1)]
    assert labels_of(suspect, IMAGES) == expected
    with pytest.raises(PlainsightError, match="--output: flat, y"):
        open_suspect(linear_model(path, shape, outputs=("flat", "y")))
    names = [open_suspect(linear_model(path, shape, weights=WEIGHTS * n)).name for n in (1, 1, 2)]
    assert names[0] == names[1] != names[2]


def test_a_damaged_file(tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"not a model")
    with pytest.raises(PlainsightError, match="not an ONNX model"):
        open_suspect(str(tmp_path / "m.onnx"))
