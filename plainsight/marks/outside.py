"""The outside value of a draw that was taken in a second step."""

from pathlib import Path

from plainsight.errors import PlainsightError
from plainsight.files import write_bytes
from plainsight.marks.key import Key, beside


def outside_value(
    key: Key, key_path: Path, given: str | None = None, *, keep: bool = False
) -> str | None:
    """The value that the key's draw was taken with. One that is kept stands for good."""
    path = beside(key_path, "outside")
    given = given.strip() if given else None
    if key.terms.beacon is None or not path.exists():
        key.draw(given)  # Refuses a value that is missing, or not wanted.
        if given and keep:
            write_bytes(path, given.encode(), overwrite=False)
        return given
    stored = path.read_bytes().decode()
    if given not in (None, stored):
        raise PlainsightError(f"the draw was taken with another outside value, kept in {path}")
    return stored
