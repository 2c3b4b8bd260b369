"""An audit's folder (docs/formats.md): written as replies arrive, and sealed by the verdict."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.numpy import load, save

from plainsight.arrays import Pixels
from plainsight.audit.plan import Plan
from plainsight.audit.suspects.base import Suspect
from plainsight.audit.verdict import DEFAULT_LEVEL, Verdict
from plainsight.errors import PlainsightError
from plainsight.files import file_sha256, write_bytes, write_json, write_text
from plainsight.marks.key import KEY_FILE, Key
from plainsight.report.pages import render

FORMAT_VERSION = 1
SETTINGS, REPLIES, CARRIERS = "settings.json", "replies.jsonl", "carriers.safetensors"
REVEAL, TIMESTAMP, REPORT, VERDICT = "reveal.json", "timestamp.tsr", "report.html", "verdict.json"
SEALED = (SETTINGS, REPLIES, CARRIERS, KEY_FILE, REVEAL, TIMESTAMP, REPORT)


class Evidence:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def begin(self, key: Key, suspect: Suspect, plan: Plan, carriers: Pixels | None) -> None:
        """Fix the settings before the first query, or find them the same as last time."""
        if key.has_images_in(self.folder):
            raise PlainsightError(
                f"{self.folder} holds your images, and would get the key: choose another --out"
            )
        stored = save({"carriers": carriers}) if carriers is not None else None
        settings = {
            "version": FORMAT_VERSION,
            "commitment": key.commitment,
            "suspect": suspect.name,
            "dialect": suspect.dialect,
            "plan": asdict(plan),
            "carriers": stored and hashlib.sha256(stored).hexdigest(),
        }
        if (self.folder / SETTINGS).exists():
            before = self.read(SETTINGS)
            for name, value in json.loads(json.dumps(settings)).items():
                if before.get(name) != value:
                    raise PlainsightError(
                        f"{self.folder} holds an audit with another {name}: choose another --out"
                    )
        elif taken := [name for name in (*SEALED, VERDICT) if (self.folder / name).exists()]:
            raise PlainsightError(f"{self.folder} already has a {taken[0]}: choose another --out")
        write_json(self.folder / SETTINGS, settings)
        if stored:
            write_bytes(self.folder / CARRIERS, stored, private=True)

    def read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (ValueError, TypeError, RecursionError):
            raise PlainsightError(f"{self.folder / name} is damaged") from None

    def carriers(self) -> Pixels | None:
        path = self.folder / CARRIERS
        return load(path.read_bytes())["carriers"] if path.exists() else None

    def replies(self) -> dict[str, str]:
        """By their query's hash. A last line that a kill cut short is left out."""
        path = self.folder / REPLIES
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        try:
            return {query: str(raw) for query, raw in json.loads(b"[%s]" % b",".join(lines))}
        except (ValueError, TypeError, RecursionError):
            raise PlainsightError(f"{path} is damaged") from None

    @contextmanager
    def recording(self, known: Mapping[str, str]) -> Iterator[Callable[[str, str], object]]:
        """Yield a function that keeps a reply for good, after the `known` ones."""
        write_text(self.folder / REPLIES, lines_of(known))
        with (self.folder / REPLIES).open("ab", buffering=0) as file:
            yield lambda query, raw: file.write(_line(query, raw).encode())

    def seal(
        self,
        key: Key,
        replies: Mapping[str, str],
        verdict: Verdict,
        outside: str | None,
        timestamp: Path,
    ) -> None:
        (self.folder / VERDICT).unlink(missing_ok=True)
        write_text(self.folder / REPLIES, lines_of(replies))
        write_bytes(self.folder / KEY_FILE, key.to_bytes(), private=True)
        if timestamp.exists():
            write_bytes(self.folder / TIMESTAMP, timestamp.read_bytes())
        revealed = {"level": verdict.level, "tests": verdict.tests, "outside": outside}
        write_json(self.folder / REVEAL, revealed)
        write_text(self.folder / REPORT, self.report(key, verdict))
        write_json(self.folder / VERDICT, self.verdict_file(verdict))

    def report(self, key: Key, verdict: Verdict) -> str:
        return render(
            "audit_v1.html",
            verdict=verdict,
            suspect=self.read(SETTINGS)["suspect"],
            marked=len(key.chosen),
            commitment=key.commitment,
            on_trust=self.on_trust(key),
        )

    def verdict_file(self, verdict: Verdict) -> dict[str, Any]:
        paths = (self.folder / name for name in SEALED)
        files = {path.name: file_sha256(path) for path in paths if path.exists()}
        return asdict(verdict) | {"version": FORMAT_VERSION, "files": files}

    def on_trust(self, key: Key) -> list[str]:
        """What no check of this folder can show."""
        settings, revealed = self.read(SETTINGS), self.read(REVEAL)
        outside = revealed["outside"]
        claims = [
            "The replies and label names are the suspect's. Only asking it again can show that."
        ]
        if (self.folder / TIMESTAMP).exists():
            claims.append("The commitment's timestamp is older than the suspect.")
        else:
            claims.append("The commitment is older than the suspect. No timestamp dates it.")
        if key.terms.beacon is None:
            claims.append("The draw was fair. No outside value went into it.")
        else:
            claims.append(
                f"The beacon {key.terms.beacon!r} gave {outside!r}, after the commitment was made."
            )
        if settings["carriers"]:
            claims.append("The carriers were not chosen to suit the draw. They were not committed.")
        if settings["plan"] != asdict(Plan(key.terms.queries, key.terms.rounds)):
            claims.append("The plan was not chosen to suit the draw. It is not the committed one.")
        if revealed["level"] > DEFAULT_LEVEL:
            claims.append(f"The level, laxer than {DEFAULT_LEVEL}, was set before p was known.")
        return [*claims, "No other keys or audits were tried, beyond the tests counted here."]


def lines_of(replies: Mapping[str, str]) -> str:
    return "".join(_line(query, raw) for query, raw in replies.items())


def _line(query: str, raw: str) -> str:
    return f'["{query}", {json.dumps(raw)}]\n'
