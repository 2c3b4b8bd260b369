"""Dating a digest with an RFC 3161 authority, and checking that date offline."""

import asyncio
import codecs
import logging
import secrets
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

import certifi
from asn1crypto import cms, core, pem, tsp, x509

from plainsight.errors import PlainsightError

TIMEOUT_SECONDS = 30
MAX_REPLY_BYTES = 1_000_000


@dataclass(frozen=True)
class Timestamp:
    time: datetime
    signer: str
    trusted: bool
    """Whether the signer chains to a trusted root. If not, anyone could have made the token."""


class _Reply(core.Sequence):
    """RFC 3161's TimeStampResp. asn1crypto's own wrongly demands a token in a refusal too."""

    _fields: ClassVar = [
        ("status", tsp.PKIStatusInfo),
        ("token", cms.ContentInfo, {"optional": True}),
    ]


def request_timestamp(url: str, digest: bytes) -> bytes:
    """The authority's signed reply for a SHA-256 `digest`, as `openssl ts` reads a .tsr file."""
    nonce = secrets.randbits(63)
    imprint = {"hash_algorithm": {"algorithm": "sha256"}, "hashed_message": digest}
    request = tsp.TimeStampReq(
        {"version": "v1", "message_imprint": imprint, "nonce": nonce, "cert_req": True}
    )
    token = _post(url, request.dump())
    if _unpack(token)[1]["nonce"] != nonce:
        raise PlainsightError("the timestamp authority answered another request than ours")
    check_timestamp(token, digest)
    return token


def check_timestamp(token: bytes, digest: bytes, root: Path | None = None) -> Timestamp:
    """Raise unless `token` is whole and dates `digest`. Revocation is not looked up.

    `root` is a PEM or DER file of the certificates to trust; by default, certifi's.
    """
    signed, statement = _unpack(token)
    imprint = statement["message_imprint"]
    if (imprint["hash_algorithm"]["algorithm"], imprint["hashed_message"]) != ("sha256", digest):
        raise PlainsightError("the timestamp dates something else")
    roots = _certificates(root or Path(certifi.where()))
    try:
        status = _validate(signed, roots, statement["gen_time"])
    except Exception as error:  # The token is untrusted, and its parsers raise many types.
        raise PlainsightError(f"the timestamp's signature cannot be checked: {error}") from None
    if not (status.intact and status.valid):
        raise PlainsightError("the timestamp was altered: its signature does not match")
    return Timestamp(
        statement["gen_time"], status.signing_cert.subject.human_friendly, status.trusted
    )


def _post(url: str, request: bytes) -> bytes:
    import httpx  # Checking a token needs no HTTP client, and should start quickly.

    headers = {"Content-Type": "application/timestamp-query"}
    reply = b""
    # No message repeats the URL, which may hold a password.
    try:
        with httpx.stream(
            "POST", url, content=request, headers=headers, timeout=TIMEOUT_SECONDS
        ) as response:
            if not response.is_success:
                raise PlainsightError(f"the timestamp authority sent HTTP {response.status_code}")
            for part in response.iter_bytes():
                reply += part
                if len(reply) > MAX_REPLY_BYTES:
                    raise PlainsightError("the timestamp authority's reply is far too long")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise PlainsightError(f"the timestamp authority cannot be reached: {error}") from None
    return reply


def _unpack(token: bytes) -> tuple[cms.SignedData, dict[str, Any]]:
    """The signed data, and the statement in it."""
    try:
        reply = _Reply.load(token, strict=True)
        status = reply["status"].native
        if status["status"] not in ("granted", "granted_with_mods"):
            reason = " ".join(status["status_string"] or [status["status"]])
            raise PlainsightError(f"the timestamp authority refused: {reason[:200]!r}")
        signed = reply["token"]["content"]
        content = signed["encap_content_info"]
        if content["content_type"].native == "tst_info":
            return signed, tsp.TSTInfo.load(bytes(content["content"])).native
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise PlainsightError("the timestamp is damaged, or is not an RFC 3161 reply")


def _certificates(path: Path) -> list[x509.Certificate]:
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        blocks = (
            [der for *_, der in pem.unarmor(data, multiple=True)] if pem.detect(data) else [data]
        )
        certificates = [x509.Certificate.load(block, strict=True) for block in blocks]
        return [certificate for certificate in certificates if certificate.subject]
    except (ValueError, TypeError):
        raise PlainsightError(f"{path} is not a certificate in PEM or DER form") from None


def _validate(signed: cms.SignedData, roots: list[x509.Certificate], time: datetime) -> Any:
    with warnings.catch_warnings(action="ignore"):  # About algorithms that pyHanko still offers.
        from pyhanko.sign.validation.generic_cms import async_validate_cms_signature
        from pyhanko.sign.validation.settings import KeyUsageConstraints
        from pyhanko_certvalidator import ValidationContext

    # It logs a traceback for an unknown signer, which for us is an answer and no fault.
    logging.getLogger("pyhanko").setLevel(logging.CRITICAL)
    validation = async_validate_cms_signature(
        signed,
        # Certificates count as of the token's time, so that a token outlives them.
        validation_context=ValidationContext(trust_roots=roots, moment=time, allow_fetching=False),
        key_usage_settings=KeyUsageConstraints(key_usage=set(), extd_key_usage={"time_stamping"}),
    )
    with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs an event loop.
        return thread.submit(asyncio.run, validation).result()
