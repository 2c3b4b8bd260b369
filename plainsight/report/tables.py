"""One table of results, written as CSV, Markdown or LaTeX. The HTML page takes the same cells."""

import csv
import io
import re
from dataclasses import dataclass
from typing import Any

from plainsight.report.paper import paper_row
from plainsight.report.results import MEASURES, Results, Summary

HEADINGS = {
    "accuracy": "Accuracy",
    "cad": "CAD",
    "asr": "ASR",
    "clean_asr": "Clean ASR",
    "psnr": "PSNR",
    "detected": "Accuses marked",
    "accuses_clean": "Accuses clean",
}
PAPER_HEADINGS = {"accuracy": "Paper accuracy", "cad": "Paper CAD", "asr": "Paper ASR"}
LEGEND = (
    "Mean ± standard deviation over seeds, in percent; PSNR is in dB. CAD is the marked model's "
    "accuracy less the clean model's. Clean ASR is the same queries' rate on a model that never "
    "saw the marked images; the clean row uses the paper's trigger. The two Accuses columns say "
    "how often the method's own test accuses each model: for keyed the audit at level 0.01, "
    "and for the others the paper's t-test at 0.05."
)
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a row's closing \\, a bracket or a star would be read as its argument.
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "→": r"$\to$",
    "–": "--",
    "\n": " ",
} | {sign: "\\" + sign for sign in "&%$#_{}"}


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    names: int
    """How many columns, from the left, name the cell. The rest hold numbers."""


def build_table(results: Results) -> Table:
    summaries = results.summaries()
    axes = [*results.varying(), "method"]
    columns = {axis: [str(each.labels[axis]) for each in summaries] for axis in axes}
    numbers = {
        "Marked": [str(each.runs[0].facts["marked"]) for each in summaries],
        "Runs": [str(len(each.runs)) for each in summaries],
    }
    for measure, heading in HEADINGS.items():
        numbers[heading] = [_ours(each, measure) for each in summaries]
    for measure, heading in PAPER_HEADINGS.items():
        figures = [(paper_row(each) or {}).get(measure) for each in summaries]
        if any(figures):
            numbers[heading] = [figure or "–" for figure in figures]
    rows = [list(row) for row in zip(*columns.values(), *numbers.values(), strict=True)]
    return Table([*columns, *numbers], rows, len(axes))


def _ours(summary: Summary, measure: str) -> str:
    mean, spread = summary.mean(measure), summary.spread(measure)
    if mean is None:
        return "–"
    if measure in ("detected", "accuses_clean"):
        return f"{mean:.0f}"
    return f"{mean:z.1f}" if spread is None else f"{mean:z.1f} ± {spread:.1f}"


def to_csv(results: Results) -> str:
    """One row for each run, unrounded."""
    rows = []
    for summary in results.summaries():
        paper = paper_row(summary) or {}
        for run in summary.runs:
            row = {"method": None} | run.facts | run.labels
            del row["paper_settings"]
            row |= {measure: run.measures.get(measure) for measure in MEASURES}
            row |= {f"paper_{m}": float(paper[m]) if paper.get(m) else None for m in PAPER_HEADINGS}
            rows.append(row)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(map(_no_formula, row) for row in [rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def _no_formula(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def to_markdown(table: Table) -> str:
    rule = ["---"] * table.names + ["---:"] * (len(table.headings) - table.names)
    headings, *rows = ([*map(escape_markdown, row)] for row in [table.headings, *table.rows])
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, rule, *rows])


def to_latex(table: Table) -> str:
    """A tabular that needs the booktabs package."""
    escapes = str.maketrans(_LATEX)
    headings, *rows = (
        " & ".join(cell.translate(escapes) for cell in row) + r" \\"
        for row in [table.headings, *table.rows]
    )
    alignment = "l" * table.names + "r" * (len(table.headings) - table.names)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", headings, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
