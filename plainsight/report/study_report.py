"""Everything that `report` writes into a study's folder."""

from pathlib import Path

from plainsight.files import write_bytes, write_text
from plainsight.report import tables
from plainsight.report.figures import draw_figures
from plainsight.report.pages import render
from plainsight.report.paper import STAND_INS, paper_row
from plainsight.report.results import Results, read_results

PAGE_FILE = "report.html"


def write_report(folder: Path) -> str:
    """Write the tables, figures and page, and return the Markdown."""
    results = read_results(folder)
    table, notes = tables.build_table(results), _notes(results)
    figures = list(draw_figures(results))
    title, *paragraphs = map(tables.escape_markdown, [results.title, *notes])
    markdown = "\n\n".join([f"# {title}", *paragraphs, tables.to_markdown(table)])
    markdown += f"\n{tables.LEGEND}\n"
    write_text(folder / "results.csv", tables.to_csv(results))
    write_text(folder / "results.md", markdown)
    write_text(folder / "results.tex", tables.to_latex(table))
    for stale in folder.glob("figures/figure-*.png"):
        stale.unlink()
    for number, (_, png) in enumerate(figures, 1):
        write_bytes(folder / "figures" / f"figure-{number}.png", png)
    values = {"table": table, "notes": notes, "figures": figures, "legend": tables.LEGEND}
    write_text(folder / PAGE_FILE, render("study.html", results=results, **values))
    return markdown


def _notes(results: Results) -> list[str]:
    """The fixed settings, and what is not like for like."""
    marked = [run for run in results.runs if run.facts["marked"]]
    pairs = list(dict.fromkeys(f"{run.facts['source']} → {run.facts['target']}" for run in marked))
    facts = {
        "Data": dict.fromkeys(run.facts["dataset"] for run in marked),
        "Target network": dict.fromkeys(run.facts["network"] for run in marked),
        "Shadow network": dict.fromkeys(run.facts["shadow_network"] for run in marked),
        "Classes": pairs if len(pairs) <= 6 else [f"{len(pairs)} pairs, as in the table"],
    }
    notes = [results.note, " ".join(f"{key}: {', '.join(each)}." for key, each in facts.items())]
    compared = {each.runs[0].facts["network"] for each in results.summaries() if paper_row(each)}
    for network in sorted(compared & STAND_INS.keys()):
        notes.append(f"Beside our {network} network stands the paper's {STAND_INS[network]}.")
    if results.missing:
        notes.append(f"Incomplete: {len(results.missing)} of the cells have no result.")
    return [note for note in notes if note]
