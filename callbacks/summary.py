"""A run's metrics as text."""

from typing import Any

ROWS = {
    "asr": "ASR, source class, amplified",
    "asr_x1": "ASR, source class, ×1",
    "asr_unstamped": "     source class, no stamp",
    "asr_others": "ASR, all other classes, amplified",
    "asr_others_x1": "ASR, all other classes, ×1",
    "asr_others_unstamped": "     all other classes, no stamp",
}


def summarise(metrics: dict[str, Any]) -> str:
    lines = []
    if "accuracy" in metrics:
        lines.append(f"Accuracy {metrics['accuracy']:.2f}% of {metrics['test_images']} images")
    if "cad" in metrics:
        lines[0] += (
            f"; the clean model's {metrics['clean_accuracy']:.2f}%; CAD {metrics['cad']:+.2f}"
        )
    for mark in metrics.get("marks", []):
        lines.append(
            f"\n{mark['method']}: {mark['marked_images']} images marked, "
            f"from {mark['source_name'] or 'any class'} to {mark['target_name']}"
        )
        roles = [role for role in ("marked", "clean") if role in mark]
        if not roles:
            lines.append("No ASR: it needs a stamp, and a clean model (--model.clean_run).")
            continue
        lines.append(_row("", [f"{role} model" for role in roles]))
        for name, title in ROWS.items():
            figures = [mark[role][name] for role in roles]
            total = mark["other_images" if "others" in name else "source_images"]
            if total:
                lines.append(_row(f"{title} (of {total})", [f"{x:.2f}%" for x in figures]))
        passed = ["passed" if mark[role]["passes_paper_test"] else "not passed" for role in roles]
        lines.append(_row(f"The paper's test (ASR > {mark['paper_threshold']:.2f}%)", passed))
    if "clean_asr" in metrics:
        lines.append("\nClean models can pass the paper's test, so it is no evidence of training.")
    return "\n".join(lines)


def _row(title: str, cells: list[str]) -> str:
    return f"{title:<46}" + "".join(f"{cell:>14}" for cell in cells)
