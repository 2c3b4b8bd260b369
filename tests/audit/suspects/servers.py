"""Servers on loopback that speak each protocol as its specification says, and fail on demand."""

import base64
import io
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

from plainsight.audit.suspects.replies import read_reply

ROUTES = {
    "open-inference": "/v2/models/m/infer",
    "torchserve": "/predictions/m",
    "tf-serving": "/v1/models/m:predict",
    "huggingface": "/models/owner/m",
    "template": "/annotate",
}
TEMPLATE = """\
json: {requests: [{image: {content: "{base64}"}}]}
answer: responses.0.labelAnnotations
"""


def random_images(count, side=8, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, side, side, 3), np.uint8)


def checksum_scores(images):
    """Ten probabilities whose best depends on the value and the place of every pixel."""
    flat = images.reshape(len(images), -1).astype(np.int64)
    return 0.05 + 0.5 * np.eye(10)[flat @ np.arange(1, flat.shape[1] + 1) % 1009 % 10]


def checksum_labels(images):
    return [str(label) for label in checksum_scores(images).argmax(1)]


def answers_of(suspect, images):
    replies = sorted(suspect.ask(images))
    assert [index for index, _ in replies] == list(range(len(images)))
    return [read_reply(suspect.dialect, raw) for _, raw in replies]


def labels_of(suspect, images):
    return [answer.label for answer in answers_of(suspect, images)]


def decode(data):
    image = Image.open(io.BytesIO(data))
    assert image.format == "PNG"
    return np.asarray(image)


@dataclass
class Request:
    number: int
    path: str
    headers: dict
    body: bytes
    time: float


class Server(ThreadingHTTPServer):
    """`fault(request)` returns None, "drop", "hang", "drip", or (status, body[, headers])."""

    request_queue_size = 64

    def __init__(self, protocol, model=checksum_scores):
        super().__init__(("127.0.0.1", 0), Handler)
        self.protocol, self.model = protocol, model
        self.fault = lambda request: None
        self.url = f"http://127.0.0.1:{self.server_port}{ROUTES[protocol]}"
        self.datatype = "FP32"
        self.shape = [-1, 3, -1, -1] if protocol == "open-inference" else [-1, -1, -1, 3]
        self.described = True
        self.requests, self.answered = [], []
        self.lock, self.closed = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def describe(self, path):
        if self.protocol == "open-inference" and path == "/v2/models/m":
            declared = {"name": "pixels", "datatype": self.datatype, "shape": self.shape}
            return {"name": "m", "platform": "", "inputs": [declared], "outputs": []}
        assert path == "/v1/models/m/metadata"
        dtype = {"FP32": "DT_FLOAT", "UINT8": "DT_UINT8", "BYTES": "DT_STRING"}[self.datatype]
        shape = {"dim": [{"size": str(axis), "name": ""} for axis in self.shape]}
        signature = {"inputs": {"pixels": {"dtype": dtype, "tensor_shape": shape, "name": "x:0"}}}
        return {"metadata": {"signature_def": {"signature_def": {"serving_default": signature}}}}

    def images_in(self, request):
        kind = request.headers.get("content-type", "")
        if kind == "image/png":
            return decode(request.body)[None]
        if kind.startswith("multipart/"):
            form = message_from_bytes(f"Content-Type: {kind}\n\n".encode() + request.body)
            (part,) = (part for part in form.get_payload() if part.get_filename())
            return decode(part.get_payload(decode=True))[None]
        if kind != "application/json":
            return decode(base64.b64decode(request.body))[None]
        content = json.loads(request.body)
        if self.protocol == "template":
            return decode(base64.b64decode(content["requests"][0]["image"]["content"]))[None]
        if self.protocol == "tf-serving":
            tensor = np.array(content["instances"])
        else:
            (sent,) = content["inputs"]
            assert sent["datatype"] == self.datatype
            assert sent["name"] == "pixels" or not self.described
            tensor = np.array(sent["data"]).reshape(sent["shape"])
        assert all(axis in (-1, got) for axis, got in zip(self.shape, tensor.shape, strict=True))
        if self.datatype == "BYTES":
            files = [each["b64"] if isinstance(each, dict) else each for each in tensor.ravel()]
            return np.stack([decode(base64.b64decode(file)) for file in files])
        tensor = tensor.reshape(-1, *tensor.shape[-3:])
        tensor = tensor.transpose(0, 2, 3, 1) if tensor.shape[1] == 3 else tensor
        return np.rint(tensor * (255 if self.datatype == "FP32" else 1)).astype(np.uint8)

    def reply_to(self, request):
        assert request.path.partition("?")[0].endswith(ROUTES[self.protocol])
        images = self.images_in(request)
        scores = np.asarray(self.model(images), float)
        self.answered += [image.tobytes() for image in images]
        if self.protocol == "open-inference":
            output = {"name": "y", "datatype": "FP32", "shape": scores.shape}
            return {"model_name": "m", "outputs": [output | {"data": scores.ravel().tolist()}]}
        if self.protocol == "tf-serving":
            return {"predictions": scores.tolist()}
        top = {str(index): scores[0, index] for index in np.argsort(-scores[0])[:5]}
        if self.protocol == "torchserve":
            return top
        if self.protocol == "huggingface":
            return [{"label": label, "score": score} for label, score in top.items()]
        found = [{"description": label, "score": score} for label, score in top.items()]
        return {"responses": [{"labelAnnotations": found}]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        if self.server.described:
            self.respond(200, json.dumps(self.server.describe(self.path.partition("?")[0])))
        else:
            self.respond(404, '{"error": "no such route"}')

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            request = Request(len(server.requests), self.path, headers, body, time.monotonic())
            server.requests.append(request)
        fault = server.fault(request)
        if fault is None:
            self.respond(200, json.dumps(server.reply_to(request)))
        elif isinstance(fault, tuple):
            self.respond(*fault)
        else:
            self.close_connection = True
            if fault == "hang":
                server.closed.wait()
            if fault == "drip":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
                while not server.closed.wait(0.02):
                    self.wfile.write(b" ")

    def respond(self, status, body, headers=None):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body.encode()), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())
