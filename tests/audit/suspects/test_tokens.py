import json
import logging
import traceback
from urllib.parse import quote, unquote

import pytest

from plainsight.errors import PlainsightError
from tests.audit.suspects.servers import ROUTES, TEMPLATE, labels_of, random_images

TOKEN = "sesame+12/34="
IMAGES = random_images(2)


def placements(url):
    """The ways to give a token: whether it is in the environment, and the URL."""
    literal = quote(TOKEN, safe="")
    return {
        "bearer": (True, url),
        "placeholder": (True, url + "?k={token}"),
        "query": (False, f"{url}?k={literal}"),
        "password": (False, url.replace("//", f"//me:{literal}@")),
    }


@pytest.mark.parametrize("status", [200, 401, 503])
@pytest.mark.parametrize("place", placements(""))
@pytest.mark.parametrize("protocol", ["huggingface", "tf-serving"])
def test_an_echoed_token_is_never_kept(
    serve, connect, monkeypatch, caplog, protocol, place, status
):
    caplog.set_level(logging.DEBUG)
    server = serve(protocol)
    in_environment, url = placements(server.url)[place]
    if in_environment:
        monkeypatch.setenv("PLAINSIGHT_TOKEN", TOKEN + "\n")

    def echo(request):
        seen = f"{request.path} {request.headers.get('authorization')}"
        reply = {"label": "cat", "seen": seen, "escaped": TOKEN}
        reply = {"predictions": [reply]} if protocol == "tf-serving" else reply
        return status, json.dumps(reply).replace("/", r"\/"), {"X-Seen": seen}

    server.fault = echo
    suspect = connect(server, url, patience=0.01)
    try:
        told = str(list(suspect.ask(IMAGES[:1])))
    except PlainsightError as error:
        told = "".join(traceback.format_exception(error))
    assert "HIDDEN" in told and "HTTP Request" in caplog.text
    for text in (told, suspect.name, json.dumps(suspect.dialect), caplog.text):
        assert "sesame" not in text and "bWU6c2VzYW1l" not in text

    sent = server.requests[0]
    expected = {"bearer": f"Bearer {TOKEN}", "password": "Basic bWU6c2VzYW1lKzEyLzM0PQ=="}
    assert sent.headers.get("authorization") == expected.get(place)
    assert unquote(sent.path).endswith(f"?k={TOKEN}") == (place not in expected)


@pytest.mark.parametrize("protocol", ROUTES)
def test_the_name_outlives_a_token_and_tells_models_apart(serve, connect, protocol):
    server = serve(protocol)
    queries = ["model=a&key=first-token", "model=a&key=second-token", "model=b&key=first-token"]
    first, renewed, other = (connect(server, f"{server.url}?{query}").name for query in queries)
    assert first == renewed != other


@pytest.mark.parametrize("written", ["{token}", TOKEN])
def test_a_token_in_a_template(serve, connect, monkeypatch, written):
    if written != TOKEN:
        monkeypatch.setenv("PLAINSIGHT_TOKEN", TOKEN)
    server = serve("template")
    server.fault = lambda request: (403, f"bad key {request.headers['x-key'].split()[1]}")
    with pytest.raises(PlainsightError, match="bad key HIDDEN"):
        labels_of(
            connect(server, template=f'{TEMPLATE}headers: {{X-Key: "Key {written}"}}'), IMAGES
        )
    assert server.requests[0].headers["x-key"] == f"Key {TOKEN}"
    assert "authorization" not in server.requests[0].headers


def test_mistakes_with_a_token_do_not_show_it(serve, connect, monkeypatch):
    server = serve("template")
    monkeypatch.setenv("BROKEN", "sesame\n1234")
    for mistake in (
        {"token_env": TOKEN},
        {"token_env": "BROKEN"},
        {"url": f"127.0.0.1/m?key={TOKEN}"},
        {"url": "http://127.0.0.1:sesame/m"},
        {"url": server.url + "?key={token}"},
        {"template": f'headers: {{X-Key: "{TOKEN}}}'},
    ):
        with pytest.raises(PlainsightError) as raised:
            connect(server, **mistake)
        assert "sesame" not in str(raised.value)
