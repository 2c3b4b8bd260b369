"""`audit`: asking a suspect, and keeping the evidence."""

import hashlib
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any, cast

from plainsight.audit.evidence import REPORT, Evidence
from plainsight.audit.plan import Plan, schedule
from plainsight.audit.planner import Mapping, Scoring, score_candidates
from plainsight.audit.suspects.base import Suspect
from plainsight.audit.suspects.opening import open_suspect
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.wrappers import LabelsOnly
from plainsight.audit.transcript import Transcript
from plainsight.audit.verdict import DEFAULT_LEVEL, Verdict, require_level, reveal
from plainsight.errors import PlainsightError
from plainsight.marks.key import Key, beside
from plainsight.marks.lineup import Lineup
from plainsight.marks.outside import outside_value


@dataclass(frozen=True)
class DryRun:
    queries: int

    def __str__(self) -> str:
        return f"The audit would send at most {self.queries} queries. None were sent."


def audit(
    *,
    key: Path,
    suspect: str | Suspect,
    out: Path,
    carriers: Path | None = None,
    level: float = DEFAULT_LEVEL,
    tests: int = 1,
    queries: int | None = None,
    rounds: int | None = None,
    mapping: dict[str, list[str]] | str | None = None,
    labels_only: bool = False,
    outside: str | None = None,
    dry_run: bool = False,
    **reaching: Any,
) -> Verdict | DryRun:
    """Find out whether a model was trained on your marked images. Run it again to resume.

    Args:
        key: The key that `mark` wrote.
        suspect: A checkpoint, an ONNX file, a model's folder, timm:NAME, hf:NAME, module:function,
            a URL with --protocol, or manual:FOLDER to collect the answers by hand.
        out: The folder for the verdict, the report and the evidence. It reveals the key.
        carriers: A folder of images of other things, in place of those in the key.
        level: The chance of accusing an innocent model that you accept.
        tests: How many audits you mean to run with this key. They share the level.
        queries: The most queries to send. By default, what the key committed to.
        rounds: How many times to compare the candidates. By default, what the key committed to.
        mapping: The suspect's labels for yours, as in '{dog: [beagle, pug]}'. By default they are
            learned from unmarked images.
        labels_only: Ignore the suspect's scores.
        outside: The beacon's value, if the file that kept it beside the key is lost.
        dry_run: Give the number of queries, and send none.
    """
    from plainsight.audit.ledger import count_tests
    from plainsight.owner.carriers import read_carriers

    key_path, evidence, options = Path(key), Evidence(Path(out)), SuspectOptions(**reaching)
    require_level(level, tests)
    owned = Key.load(key_path)
    plan = Plan(
        owned.terms.queries if queries is None else queries,
        owned.terms.rounds if rounds is None else rounds,
        _read_mapping(mapping) if isinstance(mapping, str) else mapping or {},
    )
    most = schedule(owned.lineup, plan).queries
    kind, _, place = str(suspect).partition(":")
    if kind == "manual" and owned.has_images_in(Path(place).expanduser()):
        raise PlainsightError(f"{place} holds your images, and would get the unmarked queries")
    others = read_carriers(carriers, owned.lineup.side, owned.thumbnails) if carriers else None
    outside = outside_value(owned, key_path, outside)
    # This also shows a ledger that cannot be kept, before any query is paid for.
    sharing = max(tests, count_tests(key_path, owned.commitment))
    if (least := owned.lineup.choices ** -len(owned.lineup.groups)) > level / sharing:
        print(f"This key's p is never below {least:.2g}: it cannot detect here.", file=sys.stderr)

    with ExitStack() as opened:
        if isinstance(suspect, str | Path):
            suspect = opened.enter_context(closing(open_suspect(str(suspect), options)))
        _require_known_labels(plan.mapping, suspect)
        if dry_run:
            return DryRun(most)
        model = LabelsOnly(suspect) if labels_only else suspect
        evidence.begin(owned, model, plan, others)
        scoring, replies = _question(model, owned.lineup.with_carriers(others), plan, evidence)

    test = hashlib.sha256(repr((model.name, plan, scoring)).encode()).hexdigest()
    counted = count_tests(key_path, owned.commitment, test if scoring.informative else None)
    verdict = reveal(scoring, owned.draw(outside), len(replies), level, max(tests, counted))
    evidence.seal(owned, replies, verdict, outside, beside(key_path, "tsr"))
    print(f"The report is {evidence.folder / REPORT}", file=sys.stderr)
    return verdict


def _read_mapping(text: str) -> Mapping:
    """YAML in which everything is text, since labels can be 217 or no."""
    import yaml

    try:
        given = yaml.load(text, yaml.BaseLoader).items()
        mapping = {ours: theirs if isinstance(theirs, list) else [theirs] for ours, theirs in given}
        if all(isinstance(label, str) for theirs in mapping.values() for label in theirs):
            return mapping
    except (yaml.YAMLError, AttributeError):
        pass
    raise PlainsightError("--mapping is written like '{dog: [beagle, pug], cat: 281}'")


def _require_known_labels(mapping: Mapping, suspect: Suspect) -> None:
    """A mistyped name would use up the whole budget for nothing."""
    classes = cast(list[str], suspect.dialect.get("classes"))
    for name in chain.from_iterable(mapping.values()):
        if classes and name not in classes:
            near = [each for each in classes if name.casefold() in each.casefold()][:3]
            near = near or get_close_matches(name, classes)
            hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
            raise PlainsightError(f"the mapping's {name!r} is no class of the suspect{hint}")


def _question(
    suspect: Suspect, lineup: Lineup, plan: Plan, evidence: Evidence
) -> tuple[Scoring, dict[str, str]]:
    from tqdm import tqdm

    known, most = evidence.replies(), schedule(lineup, plan).queries
    bar = tqdm(desc="Asking", total=most, initial=len(known), leave=False, disable=None)
    if known:
        advice = "If the model may have changed since, choose another --out."
        print(f"Using {len(known):,} stored replies. {advice}", file=sys.stderr)
    with bar, evidence.recording(known) as record:

        def on_reply(query: str, raw: str) -> None:
            record(query, raw)
            bar.update()

        def show(mapping: Mapping) -> None:
            for label, theirs in mapping.items():
                found = ", ".join(map(repr, theirs)) or "none found (see --mapping)"
                bar.write(f"The suspect's labels for {label!r}: {found}", file=sys.stderr)

        transcript = Transcript(suspect.dialect, suspect, known, on_reply)
        return score_candidates(lineup, plan, transcript.ask, show), transcript.replies
