import json

import numpy as np
import pytest

from plainsight.audit.suspects.tensor_endpoint import json_array
from plainsight.errors import PlainsightError
from plainsight.resizing import resized
from tests.audit.suspects.servers import answers_of, checksum_labels, labels_of, random_images

IMAGES = random_images(7)
both_protocols = pytest.mark.parametrize("protocol", ["open-inference", "tf-serving"])


@pytest.mark.parametrize("shape", [(1,), (5,), (1, 1, 1), (2, 4, 5, 3)])
def test_json_array_agrees_with_json(shape):
    numbers = np.random.default_rng(0).integers(-200, 200, shape) / 8
    assert json.loads(json_array(numbers.astype(np.bytes_))) == numbers.tolist()


@both_protocols
@pytest.mark.parametrize(
    ("datatype", "shape", "size"),
    [
        ("FP32", [-1, 3, 12, 10], (12, 10)),
        ("FP32", [-1, 12, 10, 3], (12, 10)),
        ("UINT8", [3, 8, 8, 3], None),
        ("UINT8", [8, 8, 3], None),
        ("BYTES", [-1], None),
    ],
)
def test_the_declared_input_is_obeyed(serve, connect, protocol, datatype, shape, size):
    server = serve(protocol)
    server.datatype, server.shape = datatype, shape
    assert labels_of(connect(server), IMAGES) == checksum_labels(resized(IMAGES, size))


@both_protocols
def test_a_model_without_a_description_and_a_url_without_a_verb(serve, connect, protocol):
    server = serve(protocol)
    server.described = False
    url = server.url.removesuffix("/infer").removesuffix(":predict") + "/"
    suspect = connect(server, url, size=16)
    assert labels_of(suspect, IMAGES) == checksum_labels(resized(IMAGES, (16, 16)))


@both_protocols
def test_several_outputs(serve, connect, protocol):
    outputs = {"embedding": [[9.0, 0.0]] * 2, "logits": [[0.0, 2.0]] * 2, "kind": ["a", "b"]}
    reply = {
        "predictions": [{name: rows[row] for name, rows in outputs.items()} for row in (0, 1)],
        "outputs": [
            {"name": name, "shape": np.shape(rows), "data": rows} for name, rows in outputs.items()
        ],
    }
    server = serve(protocol)
    server.fault = lambda request: (200, json.dumps(reply))
    assert labels_of(connect(server), IMAGES[:2]) == ["1", "1"]
    assert labels_of(connect(server, output="kind"), IMAGES[:2]) == ["a", "b"]
    with pytest.raises(PlainsightError, match="must be one of"):
        labels_of(connect(server, output="other"), IMAGES[:2])
    for wrong_count in (1, 4):
        with pytest.raises(PlainsightError, match=f"does not hold {wrong_count} answers"):
            labels_of(connect(server), IMAGES[:wrong_count])


@both_protocols
def test_a_thousand_scores_are_stored_short(serve, connect, protocol):
    logits = np.random.default_rng(0).normal(size=(7, 1000))
    suspect = connect(serve(protocol, model=lambda images: logits))
    assert all(len(raw) < 400 for _, raw in suspect.ask(IMAGES))
    for answer, row in zip(answers_of(suspect, IMAGES), logits, strict=True):
        assert answer.label == str(row.argmax())
        assert answer.scores[answer.label] == pytest.approx(np.exp(row).max() / np.exp(row).sum())


@both_protocols
def test_a_model_that_takes_no_images_is_sent_none(serve, connect, protocol):
    server = serve(protocol)
    server.shape = [-1, 784]
    with pytest.raises(PlainsightError, match="is no image"):
        labels_of(connect(server), IMAGES)
    assert not server.requests
