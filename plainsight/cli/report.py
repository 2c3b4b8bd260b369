"""The `report` command."""

from pathlib import Path


def report(folder: Path) -> None:
    """Turn a study into results.csv, Markdown and LaTeX tables, figures and one HTML page.

    Args:
        folder: The --out folder of a `sweep`, finished or not. The report is written there.
    """
    from plainsight.report.study_report import PAGE_FILE, write_report

    print(write_report(folder))
    print(f"The page is {folder / PAGE_FILE}")
