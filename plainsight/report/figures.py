"""A study's figures. Wherever an ASR is drawn, the clean model's is drawn beside it."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from plainsight.report.paper import paper_row
from plainsight.report.results import EXAMPLE_FILE, FEATURES_FILE, Results, Summary, grouped

SERIES = {"asr": "Marked model", "clean_asr": "Clean model"}
STYLE: Any = {
    "text.parse_math": False,  # Labels are users' text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def draw_figures(results: Results) -> Iterator[tuple[str, bytes]]:
    """Yield (caption, PNG): each of the study's figures, once for each place on its other axes."""
    summaries = [each for each in results.summaries() if each.labels["method"] != "clean"]
    for request in results.figures:
        kind, axes = request["kind"], {key: request[key] for key in request if key != "kind"}
        draw, caption = _KINDS[kind]
        others = [axis for axis in results.varying() if axis not in axes.values()]
        if kind == "features" or (kind == "heatmap" and "method" not in axes.values()):
            others.append("method")
        # A method without a stamp has pictures but no ASR to draw.
        drawn = [each for each in summaries if kind == "examples" or each.mean("asr") is not None]
        places = ((each, [f"{axis} {each.labels[axis]}" for axis in others]) for each in drawn)
        for place, group in grouped(places, lambda pair: ", ".join(pair[1])).items():
            png = io.BytesIO()
            with matplotlib.rc_context(STYLE):
                draw([each for each, _ in group], **axes).savefig(png, format="png", dpi=110)
            yield (f"{caption}: {place}" if place else caption), png.getvalue()


def _values(summaries: list[Summary], measure: str) -> tuple[list[Any], list[float]]:
    spreads = [each.spread(measure) or 0 for each in summaries]
    return [each.mean(measure) for each in summaries], spreads


def _paper_asr(summaries: list[Summary]) -> list[float]:
    return [float((paper_row(each) or {}).get("asr", "nan")) for each in summaries]


def _asr_plot() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.2, 3))
    return figure, figure.add_subplot(ylabel="ASR (%)", ylim=(0, 104))


def _mark_paper(plot: Axes, places: Any, summaries: list[Summary]) -> None:
    if not np.isnan(figures := _paper_asr(summaries)).all():
        plot.plot(places, figures, "kD", markerfacecolor="white", label="Paper", zorder=3)


def _bars(summaries: list[Summary]) -> Figure:
    figure, plot = _asr_plot()
    places = np.arange(len(summaries))
    for shift, colour, (measure, name) in zip(
        (-0.2, 0.2), ("C0", "0.7"), SERIES.items(), strict=True
    ):
        means, spreads = _values(summaries, measure)
        plot.bar(places + shift, means, 0.4, yerr=spreads, color=colour, label=name)
    _mark_paper(plot, places - 0.2, summaries)
    plot.set_xticks(places, [each.labels["method"] for each in summaries])
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _curve(summaries: list[Summary], x: str) -> Figure:
    figure, plot = _asr_plot()
    labels = list(dict.fromkeys(each.labels[x] for each in summaries))
    methods = grouped(summaries, lambda each: each.labels["method"])
    for number, (method, line) in enumerate(methods.items()):
        places = [labels.index(each.labels[x]) for each in line]
        for style, (measure, name) in zip(("o-", "x--"), SERIES.items(), strict=True):
            label = f"{method}, {name.lower()}"
            plot.errorbar(
                places, *_values(line, measure), fmt=f"C{number % 10}{style}", label=label
            )
    _mark_paper(plot, [labels.index(each.labels[x]) for each in summaries], summaries)
    plot.set_xticks(range(len(labels)), map(str, labels))
    plot.set_xlabel(x)
    figure.legend(loc="outside right center")
    return figure


def _heatmap(summaries: list[Summary], rows: str, columns: str) -> Figure:
    down, across = (
        _in_order([each.labels[axis] for each in summaries]) for axis in (rows, columns)
    )
    figure = Figure(figsize=(7.2, 3.7))
    for plot, (measure, name) in zip(figure.subplots(1, 2), SERIES.items(), strict=True):
        grid = np.full((len(down), len(across)), np.nan)
        for each in summaries:
            place = down.index(each.labels[rows]), across.index(each.labels[columns])
            grid[place] = each.mean(measure)
            colour = "white" if grid[place] > 60 else "black"
            plot.text(*place[::-1], f"{grid[place]:.0f}", ha="center", va="center", color=colour)
        plot.imshow(grid, cmap="Blues", vmin=0, vmax=100)
        plot.set(title=name, xlabel=columns, ylabel=rows)
        plot.set_xticks(range(len(across)), map(str, across))
        plot.set_yticks(range(len(down)), map(str, down))
    return figure


def _in_order(labels: list[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(labels))
    return distinct if any(isinstance(label, str) for label in distinct) else sorted(distinct)


def _examples(summaries: list[Summary]) -> Figure:
    figure = Figure(figsize=(0.3 + 1.25 * len(summaries), 3.2))
    for column, each in zip(
        figure.subplots(2, len(summaries), squeeze=False).T, summaries, strict=True
    ):
        run = each.runs[0]
        with Image.open(run.folder / EXAMPLE_FILE) as pair:
            pictures = np.hsplit(np.asarray(pair), 2)
            titles = [pair.info["before"], f"{each.labels['method']}\n{pair.info['after']}"]
        for plot, picture, title in zip(column, pictures, titles, strict=True):
            plot.imshow(picture, interpolation="nearest")
            plot.set(title=title, xticks=[], yticks=[])
            plot.spines[:].set_visible(True)  # Without a frame, a white square melts into the page.
    return figure


def _features(summaries: list[Summary]) -> Figure:
    figure = Figure(figsize=(7.6, 3))
    with np.load(summaries[0].runs[0].folder / FEATURES_FILE) as saved:
        groups = saved["groups"]
        for plot, model in zip(
            figure.subplots(1, 3), ("untrained", "clean", "marked"), strict=True
        ):
            for number, name in enumerate(saved["names"]):
                points = saved[model][groups == number].T
                look: Any = {"marker": "*", "color": "black", "s": 24} if number == 3 else {"s": 4}
                plot.scatter(*points, label=name, **look)
            plot.set(title=f"{model.capitalize()} model", xticks=[], yticks=[])
    figure.legend(*plot.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


_KINDS: dict[str, tuple[Callable[..., Figure], str]] = {
    "bars": (_bars, "ASR by method"),
    "curve": (_curve, "ASR"),
    "heatmap": (_heatmap, "ASR (%)"),
    "examples": (_examples, "An original above, and as it is published below, with their labels"),
    "features": (_features, "The last layer's features, by t-SNE"),
}
