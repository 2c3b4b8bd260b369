"""A suspect with no API: someone shows it the images, and writes its answers into a sheet."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from plainsight.arrays import Pixels
from plainsight.audit.suspects.inputs import png, square
from plainsight.audit.suspects.labels import class_names
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.replies import make_dialect, read_reply
from plainsight.audit.suspects.typed_text import read_text, tidy
from plainsight.errors import PlainsightError
from plainsight.files import write_bytes, write_text

SHEET = "answers.csv"
# The leading letter keeps a spreadsheet from reading a name such as 12e34 as a number.
QUERY_NAME = re.compile(r"q[0-9a-f]{16}")
FORMULA_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")


class AnswersNeeded(PlainsightError):
    """The audit waits for the sheet `path` to be filled in."""

    def __init__(self, path: Path, count: int) -> None:
        super().__init__(
            f"{count} images in {path.parent} need answers: show each to the suspect, write its "
            f"label into {path}, save that as CSV, and run the same command again"
        )
        self.path = path


class ManualSuspect:
    """Exports each round of queries to `folder`/round-N, and reads the answers from there."""

    def __init__(self, folder: Path, options: SuspectOptions) -> None:
        self.name = options.describe(f"manual:{folder.resolve().name}")
        self._classes = class_names(options.labels) or []
        self.dialect = make_dialect(self._classes)
        self._folder = folder
        self._size = square(options.size)

    def ask(self, images: Pixels) -> Iterator[tuple[int, str]]:
        sheets = sorted(self._folder.glob(f"round-*/{SHEET}"))
        rows = [(sheet, name, label) for sheet in sheets for name, label in _read_sheet(sheet)]
        replies = self._replies(rows)
        unanswered = {}
        for index, image in enumerate(images):
            content = f"{image.shape} {self._size}".encode() + image.tobytes()
            name = f"q{hashlib.sha256(content).hexdigest()[:16]}"
            if name in replies:
                yield index, replies[name]
            else:
                unanswered[name] = image
        if not unanswered:
            return
        waiting = [sheet for sheet, name, _ in rows if name in unanswered]
        if waiting:
            raise AnswersNeeded(waiting[0], waiting.count(waiting[0]))
        raise AnswersNeeded(self._export(unanswered), len(unanswered))

    def close(self) -> None:
        """Nothing is held open."""

    def _replies(self, rows: list[tuple[Path, str, str]]) -> dict[str, str]:
        replies: dict[str, str] = {}
        # People type both "Cat" and "cat".
        spellings = {each.casefold(): each for each in self._classes}
        for sheet, name, label in rows:
            if not label:
                continue
            if self._classes and not (label.casefold() in spellings or label.isdecimal()):
                raise PlainsightError(f"{sheet}, {name}.png: {label[:80]!r} is not in --labels")
            raw = json.dumps(spellings.setdefault(label.casefold(), label))
            try:
                read_reply(self.dialect, raw)
            except PlainsightError as error:
                raise PlainsightError(f"{sheet}, {name}.png: {error}") from None
            if replies.setdefault(name, raw) != raw:
                raise PlainsightError(f"{sheet} gives {name}.png a second, different label")
        return replies

    def _export(self, images: dict[str, Pixels]) -> Path:
        number = 1
        while (sheet := self._folder / f"round-{number:02}" / SHEET).exists():
            number += 1
        for name, image in images.items():
            write_bytes(sheet.with_name(f"{name}.png"), png(image, self._size))
        # Last, so that a sheet never lists an image that a kill kept from being written.
        write_text(sheet, "image,label\n" + "".join(f"{name}.png,\n" for name in sorted(images)))
        return sheet


def _read_sheet(path: Path) -> Iterator[tuple[str, str]]:
    """Each row's query name and label, which is empty while there is no answer."""
    rows, header = _rows_after_header(path)
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise PlainsightError(f"{path}, line {line}: put quotes round a label with a comma")
        row = dict(zip(header, cells, strict=False))
        label = tidy(row.get("label", ""))
        if FORMULA_ERROR.fullmatch(label):
            raise PlainsightError(f"{path}, line {line}: {label} is a spreadsheet's error")
        # Rows that name no query are totals, notes or blank.
        if name := QUERY_NAME.search(row.get("image", "").lower()):
            yield name[0], label


def _rows_after_header(path: Path) -> tuple[list[tuple[int, list[str]]], list[str]]:
    """The header may follow a title, and shows which delimiter the spreadsheet chose."""
    lines = io.StringIO(read_text(path)).readlines()
    for (number, line), delimiter in product(enumerate(lines, 1), ",;\t"):
        cells = next(csv.reader([line[:1000]], delimiter=delimiter, skipinitialspace=True))
        header = [cell.strip().lower() for cell in cells]
        if header.count("image") == header.count("label") == 1:
            rows = csv.reader(
                lines[number:], delimiter=delimiter, skipinitialspace=True, strict=True
            )
            try:
                return [(number + rows.line_num, cells) for cells in rows], header
            except csv.Error as error:
                raise PlainsightError(f"{path}, line {number + rows.line_num}: {error}") from None
    raise PlainsightError(f"{path} must be saved as CSV, with one column `image` and one `label`")
