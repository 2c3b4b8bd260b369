"""The count of a key's tests, among which the level is shared."""

import json
from pathlib import Path

from filelock import FileLock

from plainsight.errors import PlainsightError
from plainsight.files import write_text
from plainsight.marks.key import beside

FORMAT_VERSION = 1


def count_tests(key_path: Path, commitment: str, test: str | None = None) -> int:
    """How many different tests the key has had, `test` included, which is now entered."""
    path = beside(key_path, "ledger")
    with FileLock(beside(key_path, "lock"), mode=0o600):
        # By commitment, since a new key may take the name of one that was deleted.
        ledger = _read(path)
        tests = ledger.setdefault(commitment, [])
        if test is not None and test not in tests:
            tests.append(test)
            content = {"version": FORMAT_VERSION, "tests": ledger}
            write_text(path, json.dumps(content, indent=2), private=True)
    return len(tests)


def _read(path: Path) -> dict[str, list[str]]:
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        if content["version"] > FORMAT_VERSION:
            raise PlainsightError(f"{path} is from a later version; please upgrade")
        return {commitment: list(tests) for commitment, tests in content["tests"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise PlainsightError(
            f"{path} is damaged: delete it, and give the number of audits so far as --tests"
        ) from None
