"""`check`: whether published copies still carry the mark."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plainsight.errors import PlainsightError
from plainsight.marks.key import Key
from plainsight.marks.outside import outside_value


@dataclass(frozen=True)
class Copy:
    path: Path
    original: str | None = None
    """The name of the marked image that this shows, if any."""
    share: float = 0.0
    """About how much of the mark is left, from 0 to 1."""
    fault: str | None = None

    def __str__(self) -> str:
        if self.fault or self.original is None:
            return f"{self.path}: {self.fault or 'not a whole copy of any marked image'}"
        state = f"carries the mark ({self.share:.0%} of it)" if self.share else "has no mark"
        return f"{self.path}: {state}, and shows {self.original}"


@dataclass(frozen=True)
class Check:
    copies: list[Copy]

    @property
    def carrying(self) -> int:
        return sum(copy.share > 0 for copy in self.copies)

    def __str__(self) -> str:
        total = f"{self.carrying} of {len(self.copies)} files carry the mark."
        return "\n".join([*map(str, self.copies), total])


def check(files: list[Path], *, key: Path) -> Check:
    """Say whether copies, downloaded from wherever you published them, still carry the mark.

    Args:
        files: Image files, or folders of them. They may be renamed, resized and recompressed.
        key: The key that `mark` wrote.
    """
    from plainsight.photos.copies import find_marks
    from plainsight.photos.folders import find_all
    from plainsight.photos.thumbnails import thumbnails

    if absent := [path for path in files if not Path(path).exists()]:
        raise PlainsightError(f"there is no file or folder {absent[0]}")
    owned = Key.load(key)
    patterns = owned.patterns(owned.draw(outside_value(owned, Path(key))))
    paths = [
        one for path in map(Path, files) for one in (find_all(path) if path.is_dir() else [path])
    ]
    read, refused = thumbnails(paths, owned.thumbnails.shape[1], markable=False)
    pixels = np.array([each.pixels for each in read])
    copies = [Copy(each.path, fault=each.reason) for each in refused]
    findings = find_marks(pixels, owned.thumbnails, patterns, owned.terms.strength)
    for each, found in zip(read, findings, strict=True):
        name = None if found.original is None else owned.chosen[found.original].name
        copies.append(Copy(each.path, name, found.share))
    return Check(sorted(copies, key=lambda copy: copy.path))
