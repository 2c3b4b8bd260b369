"""`verify`: repeating an audit from its folder alone."""

import re
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError

from plainsight.audit import evidence as names
from plainsight.audit.evidence import Evidence
from plainsight.audit.plan import Plan
from plainsight.audit.planner import score_candidates
from plainsight.audit.transcript import Transcript
from plainsight.audit.verdict import Verdict, reveal
from plainsight.errors import PlainsightError
from plainsight.files import as_json
from plainsight.marks.key import KEY_FILE, MAX_BYTES, Key


@dataclass(frozen=True)
class Verification:
    verdict: Verdict
    commitment: str
    dated: str | None
    on_trust: list[str]

    def __str__(self) -> str:
        return "\n".join(
            [
                f"The evidence is consistent, and its verdict is {self.verdict}",
                f"Commitment: {self.commitment}",
                *([self.dated] if self.dated else []),
                "These still rest on the accuser's word:",
                *(f"- {claim}" for claim in self.on_trust),
            ]
        )


def verify(
    folder: Path, *, commitment: str | None = None, root: Path | None = None
) -> Verification:
    """Repeat an audit's commitment, draw, queries and p-value. It fails unless all files agree.

    Args:
        folder: The --out folder of an audit.
        commitment: The commitment that the owner published, which the evidence must match.
        root: The timestamp authority's root certificate, if it is not a widely trusted one.
    """
    evidence = Evidence(Path(folder))
    if commitment is not None and not re.fullmatch(r"\s*[0-9a-fA-F]{64}\s*", commitment):
        raise PlainsightError("--commitment is the 64 hex digits that the owner published")
    if not (evidence.folder / names.VERDICT).is_file():
        raise PlainsightError(f"{folder} holds no finished audit")
    for name in (*names.SEALED, names.VERDICT):
        path = evidence.folder / name
        if path.exists() and not (path.is_file() and path.stat().st_size <= MAX_BYTES):
            raise PlainsightError(f"{path} is not a file of at most {MAX_BYTES >> 30} GB")
    try:
        key, verdict = _repeat(evidence)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, SafetensorError):
        raise PlainsightError(f"the evidence in {folder} is damaged, or was altered") from None
    if commitment is not None and commitment.strip().lower() != key.commitment:
        raise PlainsightError(f"the evidence is for another commitment, {key.commitment}")
    return Verification(verdict, key.commitment, _date(evidence, key, root), evidence.on_trust(key))


def _repeat(evidence: Evidence) -> tuple[Key, Verdict]:
    claimed, settings = evidence.read(names.VERDICT), evidence.read(names.SETTINGS)
    if settings["version"] > names.FORMAT_VERSION:
        raise PlainsightError("the evidence is from a later version; please upgrade")
    key, revealed = Key.load(evidence.folder / KEY_FILE), evidence.read(names.REVEAL)
    _require(key.commitment == settings["commitment"], "the key is not the committed one")

    transcript = Transcript(settings["dialect"], None, evidence.replies())
    lineup = key.lineup.with_carriers(evidence.carriers())
    scoring = score_candidates(lineup, Plan(**settings["plan"]), transcript.ask)
    draw = key.draw(revealed["outside"])
    verdict = reveal(scoring, draw, len(transcript.replies), revealed["level"], revealed["tests"])

    expected = evidence.verdict_file(verdict)
    for name in names.SEALED:
        same = expected["files"].get(name) == claimed["files"].get(name)
        _require(same, f"{name} is not the file that the verdict was sealed with")
    _require(settings["carriers"] == expected["files"].get(names.CARRIERS), "the carriers differ")
    made = {names.VERDICT: as_json(expected), names.REPORT: evidence.report(key, verdict)}
    made[names.REPLIES] = names.lines_of(transcript.replies)
    for name, text in made.items():
        same = (evidence.folder / name).read_bytes() == text.encode()
        _require(same, f"{name} is not what the key, the plan and the replies give")
    return key, verdict


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise PlainsightError(f"the evidence was altered: {fault}")


def _date(evidence: Evidence, key: Key, root: Path | None) -> str | None:
    path = evidence.folder / names.TIMESTAMP
    if not path.exists():
        return None
    from plainsight.audit.timestamp import check_timestamp

    stamp = check_timestamp(path.read_bytes(), bytes.fromhex(key.commitment), root)
    trust = "a trusted authority" if stamp.trusted else "an UNKNOWN signer, which proves nothing"
    return f"Dated {stamp.time:%Y-%m-%d %H:%M:%S %Z} by {trust}: {stamp.signer!r}"
