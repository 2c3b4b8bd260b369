import argparse
import multiprocessing
import os
import pkgutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.harness import Bench, print_rows


def families() -> list[str]:
    folder = Path(__file__).parent
    modules = [module.name for module in pkgutil.iter_modules([str(folder)]) if not module.ispkg]
    return [name for name in modules if "\ndef rows(" in (folder / f"{name}.py").read_text("utf-8")]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Plainsight beside its peers.")
    parser.add_argument("--data", default="cifar10", help="the source to train on")
    parser.add_argument("--rows", nargs="+", choices=families(), default=families())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="count the timing process's CPU time, to tune on a busy machine; not for reporting",
    )
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    print(f"{os.cpu_count()} cores; median (least–most) of each row; data: {options.data}")
    failed = []
    for family in options.rows:
        with TemporaryDirectory() as scratch:
            bench = Bench(options.data, Path(scratch), options.repeats, clock)
            # A fresh process for each family, so that none inherits another's warm state.
            process = multiprocessing.get_context("spawn").Process(
                target=print_rows, args=(family, bench)
            )
            process.start()
            process.join()
        if process.exitcode:
            failed.append(family)
    if failed:
        sys.exit(f"error: these rows failed to run: {', '.join(failed)}")


if __name__ == "__main__":
    main()
