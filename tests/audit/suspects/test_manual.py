import pytest

from plainsight.audit.suspects.manual import AnswersNeeded
from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.errors import PlainsightError
from tests.audit.suspects.servers import checksum_labels, decode, labels_of, random_images

IMAGES = random_images(5)
LABELS = [f"é, {label}" for label in checksum_labels(IMAGES)]


def exported(folder, images=IMAGES):
    """The sheet that asking makes, and the rows that answer it."""
    with pytest.raises(AnswersNeeded, match="same command again") as raised:
        list(open_suspect(f"manual:{folder}").ask(images))
    sheet = raised.value.path
    files = sorted(sheet.parent.glob("*.png"))
    return sheet, [
        (file.name, f"é, {checksum_labels(decode(file.read_bytes())[None])[0]}") for file in files
    ]


def save(sheet, rows, header="image,label\n", row='{0},"{1}"\n'):
    sheet.write_bytes((header + "".join(row.format(*cells) for cells in rows)).encode())


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("image,label\n", '{0},"{1}"\n'),
        ("\ufeffimage;label\r\n", "{0};{1}\r\n"),
        ("sep=;\nAnswers;;\n\n Label ;IMAGE;note\n", " {1} ;C:\\round-01\\{0};x\n;;\n"),
        ("image\tlabel\r", "{0}\t{1}\r"),
    ],
)
def test_a_sheet_as_spreadsheets_save_it(tmp_path, header, row):
    sheet, rows = exported(tmp_path)
    save(sheet, rows[::-1], header, row)
    assert labels_of(open_suspect(f"manual:{tmp_path}"), IMAGES) == LABELS


def test_rounds_partial_answers_and_repeats(tmp_path):
    sheet, rows = exported(tmp_path, IMAGES[[0, 1, 2, 0]])
    assert len(rows) == 3
    save(sheet, [*rows[:2], (rows[2][0], "")])
    typed, received = sheet.read_bytes(), []
    with pytest.raises(AnswersNeeded, match=r"^1 images"):
        received.extend(open_suspect(f"manual:{tmp_path}").ask(IMAGES[:3]))
    assert len(received) == 2 and sheet.read_bytes() == typed

    save(sheet, rows)
    second, rows = exported(tmp_path)
    assert (second.parent.name, len(rows)) == ("round-02", 2)
    save(second, rows)
    assert labels_of(open_suspect(f"manual:{tmp_path}"), IMAGES) == LABELS


def test_capitals_make_no_new_label(tmp_path):
    sheet, rows = exported(tmp_path, IMAGES[:2])
    save(sheet, [(rows[0][0], "cat"), (rows[1][0], "Cat")])
    assert labels_of(open_suspect(f"manual:{tmp_path}"), IMAGES[:2]) == ["cat", "cat"]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"row": "{0},{1}\n"}, "line 2: put quotes"),
        ({"row": '{0},"{1}\n'}, "line 3"),
        ({"row": "{0},cat\n{0},dog\n"}, "second, different label"),
        ({"row": "{0},#N/A\n"}, "line 2: #N/A is a spreadsheet's error"),
        ({"header": "file,answer\n"}, "one column `image`"),
    ],
)
def test_a_faulty_sheet_is_named_and_left_alone(tmp_path, form, message):
    sheet, rows = exported(tmp_path)
    save(sheet, rows, **form)
    typed = sheet.read_bytes()
    with pytest.raises(PlainsightError, match=message):
        labels_of(open_suspect(f"manual:{tmp_path}"), IMAGES)
    assert sheet.read_bytes() == typed


def test_answers_are_held_to_the_listed_labels(tmp_path):
    sheet, rows = exported(tmp_path, IMAGES[:2])
    (tmp_path / "labels.txt").write_text("Cat\nDog\n")
    suspect = open_suspect(f"manual:{tmp_path}", SuspectOptions(labels=tmp_path / "labels.txt"))
    save(sheet, [(rows[0][0], "cat"), (rows[1][0], "dog.")])
    with pytest.raises(PlainsightError, match="is not in --labels"):
        labels_of(suspect, IMAGES[:2])
    save(sheet, [(rows[0][0], "cat"), (rows[1][0], "1")])
    assert sorted(labels_of(suspect, IMAGES[:2])) == ["Cat", "Dog"]
