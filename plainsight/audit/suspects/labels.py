"""Class names, in the order of a model's outputs."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from plainsight.audit.suspects.typed_text import read_text, tidy
from plainsight.errors import PlainsightError

HEADER = re.compile(r"((id|index)\W+)?(label|class|category|(class|label)?.?name)(e?s)?", re.I)
NUMBERED = re.compile(r"\s*(\d+)[,;:\s]+(.+)")


def class_names(labels: Path | None, built_in: Sequence[str] | None = None) -> list[str] | None:
    """The names in the file `labels`, or else the model's own, made distinct."""
    names = _read(labels) if labels else built_in
    if not names:
        return None
    # ImageNet has two classes called "crane", which must not be taken for one.
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({index})" for index, name in enumerate(names)]


def in_order(names: Sequence[Any] | Mapping[Any, Any]) -> list[str]:
    """Names from a list or from a mapping by index. Of ["n01440764", "tench"] the last is taken."""
    if isinstance(names, str):
        raise TypeError("class names must be a list")
    if isinstance(names, Mapping):
        by_index = {int(index): name for index, name in names.items()}
        names = [by_index[index] for index in range(len(by_index))]
    names = ["" if name is None else name for name in names]
    if any(isinstance(name, Mapping) for name in names):
        raise TypeError("class names must be text")
    return [str(name[-1] if isinstance(name, list) else name) for name in names]


def _read(path: Path) -> list[str]:
    text = read_text(path)
    if path.suffix.lower() == ".json" or re.match(r'\s*(\{|\[\s*["\'\[{])', text):
        try:
            content = json.loads(text)
            if "id2label" in content:  # A Hugging Face config.json.
                content = content["id2label"]
            names = in_order(content)
        except json.JSONDecodeError as error:
            raise PlainsightError(f"{path} is not valid JSON: {error}") from None
        except (ValueError, LookupError, TypeError):
            raise PlainsightError(
                f"{path} must hold a list of class names, or names by index from 0 with no gap"
            ) from None
    else:
        names = _from_lines(text.strip().splitlines(), path)
    names = [tidy(name) for name in names]
    if not names:
        raise PlainsightError(f"{path} holds no class names")
    if "" in names:
        raise PlainsightError(f"{path} has no name for class {names.index('')}")
    return names


def _from_lines(lines: list[str], path: Path) -> list[str]:
    if lines and HEADER.fullmatch(lines[0].strip()):
        raise PlainsightError(
            f"{path} starts with {lines[0]!r}, which looks like a header and would move every "
            "class by one: remove it or, if it is a class, list the names as JSON"
        )
    matches = enumerate(map(NUMBERED.fullmatch, lines))
    names = [match[2] for index, match in matches if match and match[1] == str(index)]
    return names if len(names) == len(lines) else lines
