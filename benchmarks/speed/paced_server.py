"""A server whose model takes a fixed time and no CPU, as one on another machine would."""

import json
import re
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.queues import Queue
from random import Random

ROUTES = {"torchserve": "/predictions/m", "open-inference": "/v2/models/m/infer"}
SECONDS_AN_IMAGE = {"torchserve": 0.005, "open-inference": 0.001}
BATCH = 32


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    model = threading.Lock()

    def do_GET(self) -> None:
        self.reply({"inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 3, 32, 32]}]})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        batch = re.search(rb'"shape": \[(\d+)', body[:200])
        count, random = int(batch[1]) if batch else 1, Random(zlib.crc32(body))
        with self.model:
            time.sleep(count * SECONDS_AN_IMAGE["open-inference" if batch else "torchserve"])
        if batch:
            data = [random.gauss() for _ in range(10 * count)]
            self.reply({"outputs": [{"name": "y", "shape": [count, 10], "data": data}]})
        else:
            self.reply({str(label): random.random() / 5 for label in range(5)})

    def reply(self, content: object) -> None:
        body = json.dumps(content).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


def serve(ports: "Queue[int]") -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    ports.put(server.server_port)
    server.serve_forever()


def own_throughput(port: int, protocol: str, connections: int) -> float:
    """Images a second for a client that sends one ready-made request again and again."""
    images = BATCH if protocol == "open-inference" else 1
    tensor = {"shape": [images, 3, 32, 32], "data": [0.5019608] * (images * 3072)}
    body = json.dumps({"inputs": [tensor]}).encode() if images > 1 else bytes(3072)
    requests = round(1 / (SECONDS_AN_IMAGE[protocol] * images * connections))

    def send(_: int) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for _ in range(requests):
                connection.request("POST", ROUTES[protocol], body)
                connection.getresponse().read()

    start = time.perf_counter()
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(send, range(connections)))
    return connections * requests * images / (time.perf_counter() - start)
