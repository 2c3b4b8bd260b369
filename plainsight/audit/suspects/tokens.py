"""Keeping a token out of everything that is stored or shown."""

import base64
import json
import logging
import os
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlencode, urlsplit

from plainsight.errors import PlainsightError

USUAL_VARIABLE = "PLAINSIGHT_TOKEN"
PLACEHOLDER = "{token}"
HIDDEN = "HIDDEN"
# A secret may go by any name in a URL, so only these parameters are taken to be harmless.
PUBLIC_PARAMETERS = {"model", "model_id", "name", "version", "api-version", "top_k", "format"}
# A shorter value in a URL or header is a setting, and could be part of any score.
SHORTEST_SECRET = 6


def read_token(variable: str | None, *, needed: bool) -> str:
    token = os.environ.get(variable or USUAL_VARIABLE, "").strip()
    # The variable is not named, in case the token itself was given in its place.
    source = "the environment variable that --token_env names" if variable else USUAL_VARIABLE
    if not token and (variable or needed):
        raise PlainsightError(f"{source} must hold the token, but is not set")
    if not (token.isascii() and token.isprintable()):
        raise PlainsightError(f"the token in {source} has a character that HTTP cannot carry")
    return token


class Secrets(logging.Filter):
    """Hides the token, and whatever may be one in `url` or `others`, in text and in logs."""

    def __init__(self, token: str, url: str, others: Iterable[str] = ()) -> None:
        super().__init__()
        parts = urlsplit(url)
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        query = parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True)
        possible = [value or key for key, value in query if key not in PUBLIC_PARAMETERS]
        possible += [password or user, base64.b64encode(f"{user}:{password}".encode()).decode()]
        secrets = [each for each in (*possible, *others) if len(each) >= SHORTEST_SECRET]
        spellings = {each for secret in (token, *secrets) if secret for each in _spellings(secret)}
        longest_first = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        public = urlencode([pair for pair in query if pair[0] in PUBLIC_PARAMETERS])
        host = parts.netloc.rpartition("@")[2]
        self.public_url = self.hide(parts._replace(netloc=host, query=public, fragment="").geturl())

    def hide(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text)

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.hide(record.getMessage()), None
        return True


def _spellings(secret: str) -> set[str]:
    """The forms in which a server is likely to echo it."""
    escaped = json.dumps(secret)[1:-1]
    in_urls = {quote(secret), quote(secret, safe=""), quote_plus(secret), secret.replace("+", " ")}
    return {secret, escaped, escaped.replace("/", r"\/"), *in_urls}
