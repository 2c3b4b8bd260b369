"""What all protocols share: asking a server concurrently, and losing no reply."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from plainsight.arrays import Pixels
from plainsight.audit.suspects.connection import Connection
from plainsight.audit.suspects.inputs import png, square
from plainsight.audit.suspects.labels import class_names
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.pacing import Stopped
from plainsight.audit.suspects.replies import make_dialect, read_reply
from plainsight.errors import PlainsightError


class Endpoint(ABC):
    def __init__(
        self, connection: Connection, options: SuspectOptions, path: Sequence[str] = ()
    ) -> None:
        self.name = options.describe(f"{options.protocol} {connection.public_url}")
        self.dialect = make_dialect(class_names(options.labels), path)
        self.connection = connection
        self.options = options

    @abstractmethod
    def query(self, images: Pixels) -> list[str]:
        """Send one request, and return a raw reply for each image. Called from many threads."""

    def batch_size(self, images: Pixels) -> int:
        return 1

    def png(self, image: Pixels) -> bytes:
        return png(image, square(self.options.size))

    def post(self, images: int = 1, **request: Any) -> str:
        return self.connection.send("POST", self.connection.url, images, **request)

    def ask(self, images: Pixels) -> Iterator[tuple[int, str]]:
        # A new event, since an abandoned earlier call may still set its own.
        stopped = self.connection.pacer.stopped = threading.Event()
        step = self.batch_size(images)
        starts = list(reversed(range(0, len(images), step)))
        in_flight: dict[Future[list[str]], int] = {}
        faults: list[BaseException] = []
        pool = ThreadPoolExecutor(self.options.concurrency)
        try:
            while in_flight or (starts and not faults):
                # A request starts only once an earlier one's replies have been handed on, so a
                # kill loses at most `concurrency` of them.
                while starts and not faults and len(in_flight) < self.options.concurrency:
                    start = starts.pop()
                    in_flight[pool.submit(self.query, images[start : start + step])] = start
                for request in _finished(in_flight, faults):
                    yield from self._answers(request, in_flight.pop(request), faults)
                if faults:
                    stopped.set()
        finally:
            stopped.set()
            pool.shutdown(wait=False, cancel_futures=True)
        if faults:
            raise faults[0]

    def close(self) -> None:
        self.connection.close()

    def _answers(
        self, request: Future[list[str]], start: int, faults: list[BaseException]
    ) -> Iterator[tuple[int, str]]:
        if fault := request.exception():
            if not isinstance(fault, Stopped):
                faults.append(fault)
            return
        for index, raw in enumerate(request.result(), start):
            try:
                read_reply(self.dialect, raw)
            except PlainsightError as nonsense:
                faults.append(nonsense)
            else:
                yield index, raw


def _finished(
    in_flight: dict[Future[list[str]], int], faults: list[BaseException]
) -> set[Future[list[str]]]:
    """Wait for a request to end. After a first Ctrl-C, those that are paid for are collected."""
    try:
        return wait(in_flight, return_when=FIRST_COMPLETED).done
    except KeyboardInterrupt as interrupt:
        if faults:
            raise
        faults.append(interrupt)
        return set()
