import pytest

from plainsight.audit.suspects.labels import class_names
from plainsight.errors import PlainsightError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffcafé \r\ndog\r\n\r\n"),
        ("a.json", '["café", "dog"]'),
        ("a.txt", '[\n"café",\n"dog"\n]'),
        ("a.csv", "0,café\n1,dog"),
        ("a.txt", "0 café\n1 dog\n"),
        ("a.JSON", '{"1": "dog", "0": "café"}'),
        ("a.json", '{"0": ["n1", "café"], "1": ["n2", "dog"]}'),
        ("a.json", '{"id2label": {"0": "café", "1": "dog"}, "model_type": "vit"}'),
    ],
)
def test_forms_of_file(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert class_names(tmp_path / name, ["built", "in"]) == ["café", "dog"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"", "no class names"),
        ("a.txt", b"cat\n\ndog", "no name for class 1"),
        ("a.txt", b"caf\xe9", "UTF-8"),
        ("a.json", b'{"1": "cat"}', "no gap"),
        ("a.csv", b"label\ncat", "header"),
        ("a.csv", b"id,class_name\n0,cat", "header"),
        ("a.txt", b"{0: 'cat',\n 1: 'dog'}", "not valid JSON"),
        ("a.json", b'[{"id": 0, "name": "cat"}]', "list of class names"),
        ("a.json", b'"cat"', "list of class names"),
    ],
)
def test_faulty_files(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(PlainsightError, match=message):
        class_names(tmp_path / name)


def test_two_classes_of_one_name_stay_apart():
    assert class_names(None, ["crane", "cat", "crane"]) == ["crane (0)", "cat", "crane (2)"]


def test_names_that_begin_with_a_number_stay_whole(tmp_path):
    (tmp_path / "a.txt").write_text("1 euro\n2 euro\n")
    assert class_names(tmp_path / "a.txt") == ["1 euro", "2 euro"]
