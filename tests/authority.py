"""A timestamp authority on loopback, whose replies come from `openssl ts`."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

CONFIG = """\
[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = middle.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = {digests}
"""


def openssl(folder, *arguments, stdin=None):
    if shutil.which("openssl") is None:
        pytest.skip("openssl is not on PATH")
    command = ["openssl", *arguments]
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, check=True).stdout


def make_certificate(folder, name, issuer=None, *extensions):
    arguments = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    arguments += ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN=Test {name}"]
    if issuer:
        arguments += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"]
    for extension in extensions:
        arguments += ["-addext", extension]
    openssl(folder, *arguments)
    return folder / f"{name}.pem"


@contextmanager
def authority(folder, digests="sha256", change=lambda reply: (200, reply)):
    """Yield the URL and the root certificate's path. `change` may spoil each reply."""
    folder.mkdir(exist_ok=True)
    root = make_certificate(folder, "root", None, "keyUsage=keyCertSign")
    make_certificate(folder, "middle", "root", "keyUsage=keyCertSign")
    signer = ("extendedKeyUsage=critical,timeStamping", "basicConstraints=CA:FALSE")
    make_certificate(folder, "signer", "middle", *signer)
    (folder / "tsa.cnf").write_text(CONFIG.format(digests=digests))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            (folder / "query").write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            reply = openssl(folder, "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query")
            status, reply = change(reply)
            self.send_response(status)
            self.send_header("Content-Type", "application/timestamp-reply")
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", root
        finally:
            server.shutdown()
