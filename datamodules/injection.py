"""The training set as a trainer stores it: some images marked, then all preprocessed."""

from collections.abc import Sequence
from tempfile import TemporaryFile

import numpy as np

from plainsight.arrays import Integers, Pixels
from plainsight.datamodules.loading import cache_folder
from plainsight.datamodules.preprocessing import Preprocessing
from plainsight.datamodules.source import Images, Source
from plainsight.errors import PlainsightError
from plainsight.marks.mark import Mark

CHUNK_BYTES = 2**24
MEMORY_BYTES = 2**30
"""A larger set is mapped from a file, of which the system keeps in memory what fits."""


def check_fit(mark: Mark, name: str, source: Source, indices: Integers) -> None:
    """Refuse a Mark that was not made for these images of this source."""
    if mark.fingerprint != source.fingerprint or mark.changes.shape[1:3] != source.image_size:
        raise PlainsightError(f"the Mark {name} was made for other data, or another image size")
    classes = [*mark.labels, mark.target_class, mark.source_class or 0]
    if not np.isin(classes, range(len(source.classes))).all():
        raise PlainsightError(f"the Mark {name} names a class that the data does not have")
    if not np.isin(mark.indices, indices).all():
        raise PlainsightError(
            f"the Mark {name} changes images that this run does not train on: it needs a "
            "target classifier, and the split_seed and fraction that it was made with"
        )


def inject(
    train: Images,
    indices: Integers,
    marks: Sequence[Mark] = (),
    preprocessing: Preprocessing | None = None,
) -> Images:
    """A copy of `train[indices]` with the Marks on it. `indices` are sorted."""
    preprocessing = preprocessing or Preprocessing()
    height, width = train.pixels.shape[1:3]
    pixels = _allocate((len(indices), *preprocessing.size_after((height, width)), 3))
    labels = train.labels[indices]
    places = [np.searchsorted(indices, mark.indices) for mark in marks]
    for mark, place in zip(marks, places, strict=True):
        relabelled = mark.labels != train.labels[mark.indices]
        labels[place[relabelled]] = mark.labels[relabelled]

    step = max(1, CHUNK_BYTES // max(train.pixels[0].nbytes, pixels[:1].nbytes))
    for start in range(0, len(indices), step):
        chunk = train.pixels[indices[start : start + step]]
        if marks:
            # Clipping only the sum keeps the result the same in any order of Marks.
            total = chunk.astype(np.int16)
            for mark, place in zip(marks, places, strict=True):
                here = (start <= place) & (place < start + step)
                total[place[here] - start] += mark.changes[here]
            chunk = total.clip(0, 255).astype(np.uint8)
        pixels[start : start + step] = preprocessing(chunk)
    return Images(pixels, labels)


def _allocate(shape: tuple[int, ...]) -> Pixels:
    if np.prod(shape) <= MEMORY_BYTES:
        return np.empty(shape, np.uint8)
    with TemporaryFile(dir=cache_folder()) as file:  # It has no name, so no kill leaves it behind.
        return np.memmap(file, np.uint8, "w+", shape=shape)
