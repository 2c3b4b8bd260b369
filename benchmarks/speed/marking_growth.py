"""`plainsight mark` on 10,000 photos, beside 1,000. They are small, so that bookkeeping shows."""

from collections.abc import Iterator

from benchmarks.speed.harness import Bench, Row
from benchmarks.speed.marking import made_up_photo, run_mark

USUAL = 1_000
SIDE = 32


def rows(bench: Bench) -> Iterator[Row]:
    sheet = made_up_photo((100 * SIDE, 100 * SIDE), seed=1)
    costs = []
    for count in (USUAL, 10 * USUAL):
        folder = bench.folder()
        for index in range(count):
            left, top = SIDE * (index % 100), SIDE * (index // 100)
            sheet.crop((left, top, left + SIDE, top + SIDE)).save(folder / f"{index}.png")
        costs.append(run_mark(bench, folder, count))
    usual, large = costs
    name = "`mark`, 10,000 photos over 1,000"
    yield Row(f"{name}, time", [large.seconds / usual.seconds], at_most=10)
    yield Row(f"{name}, memory", [large.gigabytes / usual.gigabytes], at_most=10)
