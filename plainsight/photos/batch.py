"""Marking many files, or finishing a run that was killed."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from plainsight.arrays import Levels
from plainsight.errors import PlainsightError
from plainsight.photos.marking import Marked, mark_file, require_strength
from plainsight.photos.opening import Refusal
from plainsight.photos.parallel import for_each

# The name that `files.atomic_path` gives a file until it is whole.
PARTIAL_FILES = f".{'[0-9a-f]' * 16}.partial"


class Job(NamedTuple):
    source: Path
    destination: Path
    pattern: Levels


def mark_files(
    jobs: Sequence[Job], strength: float | None = None
) -> tuple[list[Marked], list[Refusal]]:
    """Run `mark_file` on each job. A bad file is returned as a refusal, and the rest go on."""
    require_strength(strength)
    destinations = Counter(job.destination for job in jobs)
    for destination, count in destinations.items():
        if count > 1:
            raise PlainsightError(f"{count} images would be written to {destination}")
    for folder in {destination.parent for destination in destinations}:
        for partial in folder.glob(PARTIAL_FILES):
            partial.unlink()
    return for_each(lambda job: mark_file(*job, strength), jobs, "Marking")
