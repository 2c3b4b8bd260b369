import time

import pytest

from plainsight.audit.suspects.pacing import retry_after
from plainsight.errors import PlainsightError
from tests.audit.suspects.servers import checksum_labels, labels_of, random_images

IMAGES = random_images(6)
NOON = "Sun, 06 Nov 1994 12:00:00 GMT"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "120"}, 120),
        ({"retry-after": "0.5"}, 0.5),
        ({"retry-after": "Sun, 06 Nov 1994 12:00:30 GMT", "date": NOON}, 30),
        ({"retry-after": "Sunday, 06-Nov-94 12:00:30 GMT", "date": NOON}, 30),
        ({"retry-after": "Sun Nov  6 12:00:30 1994", "date": NOON}, 30),
        ({"retry-after": NOON}, 0),
        *[({"retry-after": value}, 0) for value in ("soon", "-1", "nan", "")],
        ({}, 0),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        ((429, "", {"Retry-After": "0.4"}), 0.4),
        ((503, "", {"Retry-After": "Sun, 06 Nov 1994 12:00:01 GMT", "Date": NOON}), 1),
        ((503, '{"error": "Model is currently loading", "estimated_time": 0.4}'), 0.4),
    ],
)
def test_no_request_comes_before_the_server_allows(serve, connect, reply, wait):
    server = serve("huggingface")
    server.fault = lambda request: reply if request.number == 0 else None
    assert labels_of(connect(server, concurrency=1), IMAGES) == checksum_labels(IMAGES)
    assert server.requests[1].time - server.requests[0].time >= wait


def test_the_rate_holds_across_connections(serve, connect):
    server = serve("torchserve")
    suspect = connect(server, rate=20, concurrency=6)
    start = time.monotonic()
    labels_of(suspect, IMAGES)
    assert all(request.time - start >= request.number / 20 for request in server.requests)


def test_a_wait_past_the_deadline_stops_at_once(serve, connect):
    server = serve("torchserve")
    server.fault = lambda request: (429, "quota", {"Retry-After": "86400"})
    with pytest.raises(PlainsightError, match=r"wait of 86400 s.*resume"):
        labels_of(connect(server, concurrency=1), IMAGES)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [(503, "busy"), "drop", "hang"])
def test_retrying_ends_at_the_deadline(serve, connect, fault):
    server = serve("torchserve")
    server.fault = lambda request: fault
    with pytest.raises(PlainsightError, match="more --patience"):
        labels_of(connect(server, patience=0.3, timeout=0.1), IMAGES)


def test_a_server_that_is_not_there_is_not_waited_for(serve, connect):
    server = serve("torchserve")
    server.close()
    with pytest.raises(PlainsightError, match=r"gave no reply.*resume$"):
        labels_of(connect(server, patience=3600), IMAGES)


def test_torchserve_reports_an_expired_token_as_400(serve, connect):
    server = serve("torchserve")
    server.fault = lambda request: (400, '{"code": 400, "type": "InvalidKeyException"}')
    with pytest.raises(PlainsightError, match="renew the token"):
        labels_of(connect(server), IMAGES)


def test_a_redirect_is_not_followed(serve, connect, monkeypatch):
    monkeypatch.setenv("PLAINSIGHT_TOKEN", "sesame-1234")
    server, elsewhere = serve("torchserve"), serve("torchserve")
    server.fault = lambda request: (307, "", {"Location": elsewhere.url})
    with pytest.raises(PlainsightError, match="not followed"):
        labels_of(connect(server), IMAGES)
    assert not elsewhere.requests
