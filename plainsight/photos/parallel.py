"""Working through many files at once, with progress, past the bad ones."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from plainsight.cores import usable_cores
from plainsight.photos.opening import Refusal

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 8


def worker_count() -> int:
    return min(usable_cores(), MAX_WORKERS)


def for_each(
    work: Callable[[Item], Result], items: Sequence[Item], activity: str
) -> tuple[list[Result], list[Refusal]]:
    """The results and the refusals, each in the order of `items`.

    The workers are threads: codecs and NumPy run side by side in them, and a kill leaves none.
    """
    results: list[Result] = []
    refusals: list[Refusal] = []

    def attempt(item: Item) -> Result | Refusal:
        try:
            return work(item)
        except Refusal as refusal:
            # A new one, since the traceback would keep the decoded photo in memory.
            return Refusal(refusal.path, refusal.reason)

    workers = worker_count()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result | Refusal]] = deque()
    ahead = 16 * workers
    try:
        pending.extend(pool.submit(attempt, item) for item in items[:ahead])
        for index in tqdm(range(len(items)), activity, unit="file", disable=None, leave=False):
            outcome = pending.popleft().result()
            if index + ahead < len(items):
                pending.append(pool.submit(attempt, items[index + ahead]))
            if isinstance(outcome, Refusal):
                refusals.append(outcome)
            else:
                results.append(outcome)
    finally:
        pool.shutdown(cancel_futures=True)
    return results, refusals
