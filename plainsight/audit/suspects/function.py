"""A Python callable as a suspect. Every model on this machine is audited through one."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainsight.arrays import Pixels
from plainsight.audit.suspects.inputs import square
from plainsight.audit.suspects.labels import class_names
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.replies import TOP_SCORES, make_dialect, read_reply, share_of
from plainsight.errors import PlainsightError
from plainsight.resizing import resized


class FunctionSuspect:
    """Asks `function`, which takes uint8 images (N, H, W, 3).

    It returns N class names or indices, an (N, classes) array or tensor of scores, or N mappings
    from label to score.
    """

    def __init__(
        self,
        function: Callable[[Pixels], Any],
        name: str,
        classes: Sequence[str] | None = None,
        batch_size: int = 256,
    ) -> None:
        self.name = name
        self._classes = class_names(None, classes)
        self.dialect = make_dialect(self._classes)
        self._function = function
        self._batch_size = batch_size

    def ask(self, images: Pixels) -> Iterator[tuple[int, str]]:
        step = self._batch_size
        for start in range(0, len(images), step):
            yield from enumerate(self._replies(images[start : start + step]), start)

    def close(self) -> None:
        """Nothing is held open."""

    def _replies(self, batch: Pixels) -> list[str]:
        try:
            # A copy, since a function that works in place would alter the audit's own queries.
            result = _plain(self._function(batch.copy()))
        except PlainsightError:
            raise
        except (Exception, SystemExit) as error:
            raise PlainsightError(f"the suspect raised {type(error).__name__}: {error}") from error
        if not isinstance(result, list | np.ndarray):
            raise PlainsightError(f"the suspect returned {result!r:.80}, not an answer an image")
        if len(result) != len(batch):
            raise PlainsightError(f"the suspect gave {len(result)} answers to {len(batch)} images")
        if isinstance(result, np.ndarray):
            return self._top_scores(result)
        try:
            replies = [share_of(answer) for answer in result]
        except TypeError as error:
            raise PlainsightError(f"the suspect's answers are no labels: {error}") from None
        for raw in set(replies):
            read_reply(self.dialect, raw)
        return replies

    def _top_scores(self, scores: NDArray[Any]) -> list[str]:
        """What `read_reply` would make of each row, for a whole batch at once."""
        scores = scores.astype(np.float64)
        if not np.isfinite(scores).all():
            raise PlainsightError("the suspect's scores hold NaN or infinity")
        if self._classes and scores.shape[1] != len(self._classes):
            raise PlainsightError(
                f"the suspect gave {scores.shape[1]} scores for {len(self._classes)} class names"
            )
        order = np.argsort(-scores, axis=1, kind="stable")[:, :TOP_SCORES]
        weights = np.exp(scores - scores.max(1, keepdims=True))
        are_logits = (scores.min(1) < 0) | (scores.max(1) > 1.001) | (abs(scores.sum(1) - 1) > 0.02)
        scores = np.where(are_logits[:, None], weights / weights.sum(1, keepdims=True), scores)
        pairs = np.stack([order, np.take_along_axis(scores, order, 1)], axis=2)
        form = "{" + ",".join(['"%d":%.9e'] * order.shape[1]) + "}"
        return [form % tuple(row) for row in pairs.reshape(len(pairs), -1).tolist()]


def _plain(value: Any, *, whole_batch: bool = True) -> Any:
    """Tensors and containers as JSON's types, except that a batch of scores stays an array."""
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value  # numpy has no bfloat16
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.ndim > 2 and max(array.shape[1:]) * len(array) == array.size:
            array = array.reshape(len(array), -1)  # Pooled outputs such as (N, classes, 1, 1).
        are_scores = array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind in "fiu"
        return array if whole_batch and are_scores else array.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item, whole_batch=False) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes | set):
        return [_plain(item, whole_batch=False) for item in value]
    return value


def digest_of(parts: Iterable[Path | bytes | memoryview]) -> str:
    """Names files or weights, so that an audit is never resumed on another model."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        else:
            digest.update(part)
    return f"sha256:{digest.hexdigest()[:16]}"


def open_function(what: str, options: SuspectOptions) -> FunctionSuspect:
    """`module:function`, imported from the working directory first."""
    module_name, _, attribute = what.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        module = import_module(module_name.removesuffix(".py").replace("/", "."))
        function: Any = reduce(getattr, attribute.split("."), module)
    except (Exception, SystemExit) as error:
        raise PlainsightError(f"cannot import {what}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise PlainsightError(f"{what} is not a function")
    source = getattr(module, "__file__", None)
    return FunctionSuspect(
        lambda images: function(resized(images, square(options.size))),
        options.describe(f"{what} {digest_of([Path(source)])}" if source else what),
        class_names(options.labels),
        options.batch_size or 64,
    )
