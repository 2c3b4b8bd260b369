"""When the next request may start."""

import threading
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


class Stopped(Exception):
    """The request was never sent, because another had failed for good."""


class Pacer:
    """One rate limit, and one pause at the server's wish, for all connections together."""

    def __init__(self, rate: float | None) -> None:
        self.stopped = threading.Event()
        self._interval = 1 / rate if rate else 0.0
        self._next_start = 0.0
        self._lock = threading.Lock()

    def wait_for_turn(self) -> None:
        while not self.stopped.is_set():
            with self._lock:
                now = time.monotonic()
                delay = self._next_start - now
                if delay <= 0:
                    self._next_start = now + self._interval
                    return
            self.stopped.wait(delay)
        raise Stopped

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._next_start = max(self._next_start, time.monotonic() + seconds)

    def sleep(self, seconds: float) -> None:
        self.stopped.wait(seconds)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that `Retry-After` asks for, as a number or a date. Otherwise 0."""
    value = headers.get("retry-after", "")
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    try:
        # Against the server's own clock, which may differ from ours by more than the wait.
        now = _date(headers["date"]) if "date" in headers else datetime.now(UTC)
        return max(0.0, (_date(value) - now).total_seconds())
    except (ValueError, OverflowError):
        return 0.0


def _date(text: str) -> datetime:
    date = parsedate_to_datetime(text)
    return date if date.tzinfo else date.replace(tzinfo=UTC)
