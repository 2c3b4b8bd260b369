"""Every query's hash with its raw reply. Nothing in it is asked for a second time."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from plainsight.arrays import Pixels
from plainsight.audit.suspects.base import Answer, Suspect
from plainsight.audit.suspects.replies import read_reply
from plainsight.errors import PlainsightError

BATCH_BYTES = 2**28


class Transcript:
    """Answers the planner from `known` replies, and from the suspect where those run out."""

    def __init__(
        self,
        dialect: Mapping[str, object],
        suspect: Suspect | None,
        known: Mapping[str, str] | None = None,
        on_reply: Callable[[str, str], None] | None = None,
    ) -> None:
        self._dialect, self._suspect, self._on_reply = dialect, suspect, on_reply
        self._known = dict(known or {})
        self._answers: dict[str, Answer] = {}
        self.replies: dict[str, str] = {}
        """Those that the plan has used, in its order and not in their order of arrival."""

    def ask(self, stacks: Iterable[Pixels]) -> list[Answer]:
        queries: list[str] = []
        missing: dict[str, Pixels] = {}
        for image in _images(stacks):
            queries.append(query := hashlib.sha256(image.data).hexdigest())
            if query not in self._known:
                missing[query] = image
                if len(missing) * image.nbytes >= BATCH_BYTES:
                    self._fetch(missing)
        self._fetch(missing)
        self.replies |= {query: self._known[query] for query in queries}
        return [self._read(self._known[query]) for query in queries]

    def _fetch(self, missing: dict[str, Pixels]) -> None:
        if not missing:
            return
        if self._suspect is None:
            raise PlainsightError("the replies are not those to the queries that the plan makes")
        queries = list(missing)
        for index, raw in self._suspect.ask(np.stack(list(missing.values()))):
            self._read(raw)  # Nonsense is never stored, so a resumed audit asks again.
            self._known[queries[index]] = raw
            if self._on_reply:
                self._on_reply(queries[index], raw)
        if any(query not in self._known for query in queries):
            raise PlainsightError("the suspect left some queries unanswered")
        missing.clear()

    def _read(self, raw: str) -> Answer:
        if raw not in self._answers:
            self._answers[raw] = read_reply(self._dialect, raw)
        return self._answers[raw]


def _images(stacks: Iterable[Pixels]) -> Iterator[Pixels]:
    for stack in stacks:
        yield from np.ascontiguousarray(stack)
