import hashlib
from datetime import UTC, datetime, timedelta

import pytest
from asn1crypto import pem

from plainsight.audit.timestamp import check_timestamp, request_timestamp
from plainsight.errors import PlainsightError
from tests.authority import authority, make_certificate, openssl

DIGEST = hashlib.sha256(b"a commitment").digest()


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    with authority(tmp_path_factory.mktemp("authority")) as (url, root):
        return request_timestamp(url, DIGEST), root


def test_a_token_gives_its_time_and_signer(dated):
    token, root = dated
    stamp = check_timestamp(token, DIGEST, root)
    assert stamp.trusted
    assert "Test signer" in stamp.signer
    assert abs(datetime.now(UTC) - stamp.time) < timedelta(hours=1)


def test_openssl_accepts_the_saved_token(dated):
    token, root = dated
    (root.parent / "saved.tsr").write_bytes(token)
    arguments = ["-in", "saved.tsr", "-digest", DIGEST.hex(), "-CAfile", root]
    assert b"Verification: OK" in openssl(root.parent, "ts", "-verify", *arguments)


def test_only_the_signers_own_root_makes_it_trusted(dated, tmp_path, capfd):
    token, root = dated
    assert not check_timestamp(token, DIGEST).trusted
    assert not check_timestamp(token, DIGEST, make_certificate(tmp_path, "root")).trusted
    assert capfd.readouterr().err == ""

    saved = tmp_path / "root.crt"
    windows = b"\xef\xbb\xbf" + root.read_bytes().replace(b"\n", b"\r\n")
    for content in (pem.unarmor(root.read_bytes())[2], windows):
        saved.write_bytes(content)
        assert check_timestamp(token, DIGEST, saved).trusted
    saved.write_text("not a certificate")
    with pytest.raises(PlainsightError, match="not a certificate"):
        check_timestamp(token, DIGEST, saved)


def test_an_altered_token_is_refused_even_from_an_unknown_signer(dated):
    token, _ = dated
    other = hashlib.sha256(b"another").digest()
    written = check_timestamp(token, DIGEST).time.strftime("%Y%m%d%H%M%SZ").encode()
    for spoilt, digest, message in [
        (token, other, "dates something else"),
        (token.replace(DIGEST, other), other, "altered"),
        (token.replace(written, b"2001" + written[4:]), DIGEST, "altered"),
        (token[:-1] + bytes([token[-1] ^ 1]), DIGEST, "altered"),
        (token[:-20], DIGEST, "damaged"),
        (b"", DIGEST, "damaged"),
    ]:
        with pytest.raises(PlainsightError, match=message):
            check_timestamp(spoilt, digest)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"digests": "sha512"}, "refused: .*not supported"),
        ({"change": lambda _: (503, b"")}, "HTTP 503"),
        ({"change": lambda _: (200, b"<html>Log in</html>")}, "not an RFC 3161 reply"),
        ({"change": lambda reply: (200, reply + bytes(1_000_000))}, "too long"),
    ],
)
def test_a_failing_authority_is_named(tmp_path, settings, message):
    with authority(tmp_path, **settings) as (url, _), pytest.raises(PlainsightError, match=message):
        request_timestamp(url, DIGEST)


def test_an_old_reply_is_not_taken_for_a_new_one(dated, tmp_path):
    replaying = authority(tmp_path, change=lambda _: (200, dated[0]))
    with replaying as (url, _), pytest.raises(PlainsightError, match="another request"):
        request_timestamp(url, DIGEST)


def test_an_address_without_a_scheme_is_explained():
    with pytest.raises(PlainsightError, match="http://"):
        request_timestamp("authority", DIGEST)
