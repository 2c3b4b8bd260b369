"""Every protocol against every fault."""

import threading
from concurrent.futures import wait

import pytest

from plainsight.audit.suspects import endpoint
from plainsight.audit.suspects.replies import LONGEST_REPLY
from plainsight.errors import PlainsightError
from tests.audit.suspects.servers import ROUTES, checksum_labels, labels_of, random_images

IMAGES = random_images(21)
LABELS = checksum_labels(IMAGES)


@pytest.fixture(params=ROUTES)
def server(request, serve):
    return serve(request.param)


def until_error(suspect, match, error=PlainsightError):
    received = []
    with pytest.raises(error, match=match):
        received.extend(index for index, _ in suspect.ask(IMAGES))
    return received


def test_each_image_arrives_once_and_unchanged(server, connect):
    suspect = connect(server)
    assert not server.requests
    assert labels_of(suspect, IMAGES) == LABELS
    assert sorted(server.answered) == sorted(image.tobytes() for image in IMAGES)
    assert labels_of(suspect, IMAGES[:0]) == []


def test_passing_faults_change_no_answer(server, connect):
    faults = [
        "drop",
        (429, "slow down", {"Retry-After": "0"}),
        "hang",
        (503, ""),
        "drip",
        (500, ""),
    ]
    server.fault = lambda request: dict(enumerate(faults, 1)).get(request.number)
    assert labels_of(connect(server, batch_size=2, timeout=0.5, concurrency=8), IMAGES) == LABELS


@pytest.mark.parametrize("status", [401, 402, 403])
def test_an_expired_token_stops_and_loses_no_reply(server, connect, status):
    server.fault = lambda request: (status, "expired") if request.number >= 5 else None
    suspect = connect(server, batch_size=2)
    received = until_error(suspect, f"{status}.*renew the token")
    assert sorted(IMAGES[index].tobytes() for index in received) == sorted(server.answered)
    assert len(received) >= 5 and len(server.requests) <= 5 + 4

    server.fault = lambda request: None
    rest = [index for index in range(len(IMAGES)) if index not in received]
    assert labels_of(suspect, IMAGES[rest]) == [LABELS[index] for index in rest]
    assert len(server.answered) == len(IMAGES)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<html>Sign in</html>",
        '{"outputs": [{"na',
        "[]",
        '{"error": "overloaded"}',
        '{"predictions": [[NaN, 1]], "outputs": [{"name": "y", "shape": [2], "data": [NaN, 1]}]}',
        '{"predictions": [[1, 2], [2, 1]], "outputs": [{"name": "y", "shape": [3], "data": [1]}]}',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_a_malformed_reply_is_an_error(server, connect, body):
    server.fault = lambda request: (200, body)
    assert until_error(connect(server, batch_size=1), "the suspect's reply") == []


def test_an_oversized_reply_is_refused(server, connect):
    server.fault = lambda request: (200, " " * LONGEST_REPLY + '"cat"')
    assert until_error(connect(server, batch_size=1), "reply over") == []


def test_a_slow_reply_is_still_collected_after_another_request_fails(serve, connect):
    server, failed = serve("torchserve"), threading.Event()
    suspect = connect(server, concurrency=2)

    def fault(request):
        if request.number == 0:
            assert failed.wait(30) and suspect.connection.pacer.stopped.wait(30)
            return None
        failed.set()
        return 404, "gone"

    server.fault = fault
    assert len(until_error(suspect, "404 'gone'")) == 1


def test_ctrl_c_collects_what_is_in_flight(serve, connect, monkeypatch):
    def interrupted(in_flight, **_):
        wait(in_flight)
        monkeypatch.undo()
        raise KeyboardInterrupt

    server = serve("torchserve")
    suspect = connect(server, concurrency=3)
    monkeypatch.setattr(endpoint, "wait", interrupted)
    assert sorted(until_error(suspect, None, KeyboardInterrupt)) == [0, 1, 2]
    assert len(server.requests) == 3


def test_requests_run_together_but_no_more_than_allowed(serve, connect):
    server, together = serve("torchserve"), threading.Barrier(3, timeout=30)

    def wait_for_two_more(request):
        together.wait()

    server.fault = wait_for_two_more
    for handed_on, _ in enumerate(connect(server, concurrency=3).ask(IMAGES)):
        assert len(server.requests) <= handed_on + 3
    assert len(server.answered) == len(IMAGES)
