"""Reading an owner's folder of images of other things."""

from pathlib import Path

import numpy as np

from plainsight.arrays import Pixels
from plainsight.errors import PlainsightError
from plainsight.marks.keyed import spread
from plainsight.marks.lineup import EXAMPLES
from plainsight.photos.copies import near_copies
from plainsight.photos.folders import find_all
from plainsight.photos.thumbnails import thumbnails

MOST_READ = 2000


def read_carriers(folder: Path, side: int, marked: Pixels | None = None) -> Pixels:
    """Some images from all over `folder`. A copy of one of the `marked` images is refused.

    It could hold the real candidate, and so favour it on a model that never saw the mark.
    """
    read, refused = thumbnails(spread(find_all(Path(folder)), MOST_READ), side, markable=False)
    if not read:
        raise PlainsightError(f"no carrier can be read: {refused[0]}")
    pixels = np.stack([each.pixels for each in read])
    if marked is not None and (near := near_copies(pixels, marked)).any():
        raise PlainsightError(
            f"the carrier {read[near.argmax()].path} is a near copy of a marked image: carriers "
            "must show other things"
        )
    return pixels[spread(range(len(pixels)), EXAMPLES)]
