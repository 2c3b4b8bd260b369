import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import httpx
import pytest

from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.options import SuspectOptions
from tests.audit.suspects.servers import TEMPLATE, Server

RUNTIME = """\
import onnxruntime
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse


class Onnx(MLModel):
    async def load(self):
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.settings.parameters.uri, settings)
        return True

    async def predict(self, request):
        (images,) = request.inputs
        (scores,) = self.session.run(None, {images.name: NumpyCodec.decode_input(images)})
        outputs = [NumpyCodec.encode_output("logits", scores)]
        return InferenceResponse(model_name=self.name, outputs=outputs)
"""


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("PLAINSIGHT_TOKEN", raising=False)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(cleanup):
    def start(protocol, **settings):
        server = Server(protocol, **settings)
        cleanup.callback(server.close)
        return server

    return start


@pytest.fixture
def connect(cleanup, tmp_path):
    def open_endpoint(server, url=None, template=TEMPLATE, **options):
        if server.protocol == "template":
            options["template"] = tmp_path / "template.yaml"
            options["template"].write_text(template)
        suspect = open_suspect(url or server.url, SuspectOptions(server.protocol, **options))
        cleanup.callback(suspect.close)
        return suspect

    return open_endpoint


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def mlserver(cleanup, tmp_path):
    """Starts a real MLServer on an ONNX file that takes `images`, and gives the model's URL."""
    program = os.environ.get("PLAINSIGHT_MLSERVER")
    if not program:
        pytest.skip("PLAINSIGHT_MLSERVER must name an mlserver program: see docs/suspects.md")

    def start(onnx_path, shape):
        folder, port = tmp_path / "mlserver", free_port()
        folder.mkdir()
        ports = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
        server = ports | {"parallel_workers": 0, "metrics_endpoint": None, "debug": False}
        model = {
            "name": "m",
            "implementation": "runtime.Onnx",
            "inputs": [{"name": "images", "datatype": "FP32", "shape": shape}],
            "parameters": {"uri": str(onnx_path)},
        }
        (folder / "runtime.py").write_text(RUNTIME)
        (folder / "settings.json").write_text(json.dumps(server))
        (folder / "model-settings.json").write_text(json.dumps(model))
        process = cleanup.enter_context(subprocess.Popen([program, "start", "."], cwd=folder))
        cleanup.callback(process.kill)
        url = f"http://127.0.0.1:{port}/v2/models/m"
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(f"{url}/ready", verify=False).is_success:
                    return url
            time.sleep(0.2)
        pytest.fail("MLServer did not start")

    return start
