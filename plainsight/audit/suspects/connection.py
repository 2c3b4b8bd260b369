"""One request to a suspect's server, retried until it is answered or cannot be."""

import logging
import re
import time
from collections.abc import Iterable, Mapping
from typing import Any, cast
from urllib.parse import quote, urlsplit

import httpx
import tenacity

from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.pacing import Pacer, retry_after
from plainsight.audit.suspects.replies import LONGEST_REPLY
from plainsight.audit.suspects.tokens import PLACEHOLDER, Secrets, read_token
from plainsight.errors import PlainsightError

BUSY = {408, 429, 502, 503, 504}
REFUSED = {401, 402, 403}
FEW_ATTEMPTS = 4
BACKOFF = tenacity.wait_exponential(0.05, max=10) + tenacity.wait_random(0, 0.05)
LOGGERS_THAT_SEE_TOKENS = [logging.getLogger(name) for name in ("httpx", "httpcore.http11")]
RESUME = "run the same command again to resume"

log = logging.getLogger(__name__)


class Rejected(PlainsightError):
    """The server will not answer this request, however often it is sent."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Transient(Exception):
    """A fault that may pass. One that is `doubtful` is more likely to stay, and gets few tries."""

    def __init__(self, cause: str, status: int = 0, wait: float = 0, doubtful: bool = False):
        super().__init__(cause)
        self.status, self.wait, self.doubtful = status, wait, doubtful


class Connection:
    """Requests to `url`, from any number of threads. No text that leaves it holds the token.

    The token goes where the URL says {token}, or wherever the caller puts it if `token_placed`.
    Otherwise it is a bearer token. `secrets` are further strings to hide.
    """

    def __init__(
        self,
        url: str,
        options: SuspectOptions,
        *,
        token_placed: bool = False,
        secrets: Iterable[str] = (),
    ) -> None:
        token_placed = token_placed or PLACEHOLDER in url
        self.token = read_token(options.token_env, needed=token_placed)
        url = url.replace(PLACEHOLDER, quote(self.token, safe=""))
        try:
            self.url = httpx.URL(url)
            if not self.url.host or urlsplit(url).port == 0:
                raise ValueError
            self._secrets = Secrets(self.token, url, secrets)
        except (httpx.InvalidURL, ValueError):
            raise PlainsightError("the suspect's URL is not valid") from None
        self.public_url = self._secrets.public_url
        self.pacer = Pacer(options.rate)
        self._options = options
        self._last_answer: float | None = None
        # Compression is declined, since a small body could unpack to any size.
        headers = {"Accept-Encoding": "identity", "User-Agent": "plainsight"}
        if self.token and not token_placed:
            headers["Authorization"] = f"Bearer {self.token}"
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=options.concurrency)
        self._client = httpx.Client(headers=headers, timeout=options.timeout, limits=limits)
        for logger in LOGGERS_THAT_SEE_TOKENS:
            logger.addFilter(self._secrets)

    def close(self) -> None:
        self._client.close()
        for logger in LOGGERS_THAT_SEE_TOKENS:
            logger.removeFilter(self._secrets)

    def send(self, method: str, url: httpx.URL, images: int = 1, **request: Any) -> str:
        """The body of the reply to a request about so many `images`."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Transient),
            wait=lambda state: max(BACKOFF(state), _fault(state).wait),
            stop=self._hopeless,
            before_sleep=self._hold_back,
            sleep=self.pacer.sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, method, url, images * LONGEST_REPLY, request)
        except _Transient as fault:
            asked = f", and asks for a wait of {fault.wait:.0f} s" if fault.wait else ""
            advice = "" if fault.doubtful else ", or allow more --patience"
            raise PlainsightError(f"{self.public_url} {fault}{asked}; {RESUME}{advice}") from None

    def _hopeless(self, state: tenacity.RetryCallState) -> bool:
        fault, since = _fault(state), state.start_time
        if fault.status == 429:  # While others get through, this one only waits for its turn.
            since = max(since, self._last_answer or since)
        late = time.monotonic() + state.upcoming_sleep > since + self._options.patience
        return late or (fault.doubtful and state.attempt_number >= FEW_ATTEMPTS)

    def _hold_back(self, state: tenacity.RetryCallState) -> None:
        self.pacer.pause(_fault(state).wait)
        if state.upcoming_sleep >= 5:
            log.warning("The server %s. Retrying in %.0f s.", _fault(state), state.upcoming_sleep)

    def _attempt(self, method: str, url: httpx.URL, limit: int, request: Mapping[str, Any]) -> str:
        self.pacer.wait_for_turn()
        deadline = time.monotonic() + self._options.timeout
        body = bytearray()
        try:
            with self._client.stream(method, url, **request) as response:
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > limit:
                        raise PlainsightError(
                            f"{self.public_url} sent a reply over {limit:,} bytes"
                        )
                    if time.monotonic() > deadline:  # httpx times each read, not the whole.
                        raise httpx.ReadTimeout("timed out")
        except httpx.HTTPError as error:
            # A server that has never answered is more likely a mistyped URL than an outage.
            doubtful = self._last_answer is None and isinstance(error, httpx.ConnectError)
            cause = f"gave no reply ({self._secrets.hide(str(error)):.200})"
            raise _Transient(cause, doubtful=doubtful) from None
        text = self._secrets.hide(body.decode("utf-8-sig", errors="replace"))
        if not response.is_success:
            raise self._failure(response, text)
        self._last_answer = time.monotonic()
        return text

    def _failure(self, response: httpx.Response, text: str) -> Exception:
        status = response.status_code
        cause = f"answered {status} {' '.join(text[:200].split())!r}"
        if status in BUSY or status == 500:
            # Hugging Face says how long its model will take to load. That is only a guess.
            loading = re.search(r'"estimated_time":\s*(\d+\.?\d*)', text)
            guess = min(float(loading[1]), self._options.patience / 10) if loading else 0
            return _Transient(cause, status, retry_after(response.headers) or guess, status == 500)
        if status in REFUSED or "InvalidKeyException" in text:  # TorchServe says so with a 400.
            cause += f"; renew the token or its credit, then {RESUME}"
        elif response.has_redirect_location:
            target = self._secrets.hide(response.headers["location"]).partition("?")[0]
            cause = f"redirects to {target!r:.200}, which is not followed; audit that URL instead"
        return Rejected(f"{self.public_url} {cause}", status)


def _fault(state: tenacity.RetryCallState) -> _Transient:
    return cast(_Transient, state.outcome and state.outcome.exception())
