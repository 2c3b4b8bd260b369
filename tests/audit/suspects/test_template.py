import pytest

from plainsight.errors import PlainsightError
from tests.audit.suspects.servers import checksum_labels, labels_of, random_images

IMAGES = random_images(3)
ANSWER = "\nanswer: responses.0.labelAnnotations"


@pytest.mark.parametrize(
    "template",
    [
        'body: "{png}"' + ANSWER,
        'body: "{base64}"\nheaders: {Content-Type: application/x-www-form-urlencoded}' + ANSWER,
        'form: {file: "{png}", top: 5, day: 2026-01-01}' + ANSWER,
        '\ufeff{"body": "{png}", "answer": "responses.0.labelAnnotations.0.description"}',
    ],
)
def test_ways_to_send_the_image(serve, connect, template):
    suspect = connect(serve("template"), template=template)
    assert labels_of(suspect, IMAGES) == checksum_labels(IMAGES)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("", "may hold only"),
        ('bdy: "{png}"', "may hold only"),
        ("body: {png}", "put quotes round"),
        ('body: "{png}"\n\theaders: 1', "not valid YAML at line 2"),
        ('body: "{png}"\nheaders: [a]', "`headers` has the wrong form"),
        ('body: "{png}"\nheaders: {a: "x\\r\\nb: y"}', "HTTP cannot carry"),
        ('json: {image: "{png}"}', "needs one of"),
        ('body: "{png}"\nform: {file: "{png}"}', "needs one of"),
        ('body: "{png}"\nanswer: responses.3', "it has no '3'"),
    ],
)
def test_mistakes_are_named(serve, connect, template, message):
    with pytest.raises(PlainsightError, match=message):
        labels_of(connect(serve("template"), template=template), IMAGES)
