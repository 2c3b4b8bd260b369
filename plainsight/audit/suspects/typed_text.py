"""Reading a text file that a person typed or saved."""

import unicodedata
from pathlib import Path

from plainsight.errors import PlainsightError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PlainsightError(f"{path} must be saved as UTF-8 text (a sheet: CSV UTF-8)") from None


def tidy(name: str) -> str:
    """One spelling for names that look alike, whatever spaces and accents were typed."""
    return " ".join(unicodedata.normalize("NFC", name).split())
