"""The reveal: blind scores meet the draw."""

from dataclasses import dataclass
from typing import Literal

from plainsight.audit.plan import Plan
from plainsight.audit.planner import Scoring, score_candidates
from plainsight.audit.statistics import exact_p_value, ranks
from plainsight.audit.suspects.base import Suspect
from plainsight.audit.transcript import Transcript
from plainsight.errors import PlainsightError
from plainsight.marks.key import Draw, Key

DEFAULT_LEVEL = 0.01


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["detected", "not detected", "inconclusive"]
    p_value: float
    """Of this one test: it is not corrected for others."""
    queries: int
    level: float
    tests: int
    """How many tests share the level."""
    mapping: dict[str, list[str]]
    ranks: list[int]
    """The real candidate's place in each group."""
    candidates: int

    def __str__(self) -> str:
        if self.verdict == "inconclusive":
            return f"inconclusive: {self.reason} ({self.queries:,} queries)"
        shared = f" shared among {self.tests} tests" if self.tests > 1 else ""
        return (
            f"{self.verdict}: p = {self.p_value:.2g}, at level {self.level:g}{shared} "
            f"({self.queries:,} queries)"
        )

    @property
    def reason(self) -> str:
        """Why it is inconclusive, if it is."""
        if any(self.mapping.values()):
            return "the suspect gave the mapped labels as often, or never, whichever the pattern"
        return "the suspect has no label that tells the owner's images from other things"


def require_level(level: float, tests: int) -> None:
    if not 0 < level < 1:
        raise PlainsightError(f"the level is a chance above 0 and below 1, not {level}")
    if tests < 1:
        raise PlainsightError(f"the number of tests is at least 1, not {tests}")


def reveal(
    scoring: Scoring, draw: Draw, queries: int, level: float = DEFAULT_LEVEL, tests: int = 1
) -> Verdict:
    require_level(level, tests)
    p_value = exact_p_value(scoring.scores, draw)  # 1 when all candidates tie.
    found: Literal["detected", "not detected"] = (
        "detected" if p_value <= level / tests else "not detected"
    )
    return Verdict(
        found if scoring.informative else "inconclusive",
        p_value,
        queries,
        level,
        tests,
        scoring.mapping,
        ranks(scoring.scores, draw),
        len(scoring.scores[0]),
    )


def audit_in_memory(key: Key, suspect: Suspect, plan: Plan | None = None) -> Verdict:
    """The owner's audit without its evidence and ledger, for studies and throwaway keys."""
    transcript = Transcript(suspect.dialect, suspect)
    plan = plan or Plan(key.terms.queries, key.terms.rounds)
    scoring = score_candidates(key.lineup, plan, transcript.ask)
    return reveal(scoring, key.draw(), len(transcript.replies))
