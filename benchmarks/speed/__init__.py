"""Each path that users call, timed beside its peer: `python -m benchmarks.speed --data SOURCE`.

A module here that has `rows(bench: Bench) -> Iterator[Row]` is one family of rows.
"""
