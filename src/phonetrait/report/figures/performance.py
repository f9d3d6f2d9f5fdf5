"""How well each trait was predicted."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phonetrait.report import words
from phonetrait.report.figures import canvas
from phonetrait.report.figures.canvas import BLUE, FAINT, GREY, SERIES, floats
from phonetrait.report.findings import distinct, grouped

TITLES = {
    "r": "Correlation with the scores (held-out r)",
    "r_mean": "Correlation with the scores (r)",
    "skill": "Error removed (skill)",
}


@canvas.drawing
def estimates(verdicts: pl.DataFrame, *, bounded: bool, small: bool) -> Figure:
    """Draw each trait's held-out r and interval or, under another test, the means over folds."""
    labels = canvas.trait_labels(verdicts["target"])
    measures = ["r"] if bounded else ["skill"] if small else ["r_mean", "skill"]
    figure, axes = canvas.panels(
        len(measures),
        height=len(labels) * (0.22 if len(labels) < 12 else 0.155),
        left=canvas.room(labels),
    )
    found = verdicts["significant"].to_numpy()
    rows = np.arange(len(labels))
    for panel, middle in zip(axes, measures, strict=True):
        panel.axvline(0, color=GREY, linewidth=0.7)
        for chosen, colour, face in ((found, BLUE, BLUE), (~found, GREY, "white")):
            part = verdicts.filter(chosen)
            if bounded:
                ends = floats(part, "r_low"), floats(part, "r_high")
                panel.hlines(rows[chosen], *ends, color=colour)
            panel.plot(floats(part, middle), rows[chosen], "o", color=colour, mfc=face, ms=5)
        canvas.stripe(panel, len(labels))
        canvas.scale(panel, "x", canvas.percentage if middle == "skill" else words.short)
        panel.set_xlabel(TITLES[middle])
    canvas.name_rows(axes[0], labels, found.tolist())
    canvas.legend(
        figure,
        {"Predicted": canvas.key(BLUE, "o"), "Not detected": canvas.key(GREY, "o", mfc="white")},
    )
    return figure


@canvas.drawing
def fold_boxes(quantiles: pl.DataFrame, verdicts: pl.DataFrame) -> Figure:
    """Draw the spread of r and R² over test folds, as in Figure 1 of Stachl et al."""
    verdicts = verdicts.join(quantiles, "target", "semi", maintain_order="left")
    targets, models = verdicts["target"].to_list(), distinct(quantiles, "model")
    labels = canvas.trait_labels(targets)
    pitch = (0.14 if len(targets) < 12 else 0.06) + 0.085 * len(models)
    figure, axes = canvas.panels(2, height=len(targets) * pitch, left=canvas.room(labels))
    parts = grouped(quantiles, "target", "model")
    step = 0.84 / len(models)
    titles = {"r": "r over test folds", "r2": "R² over test folds"}
    for panel, (measure, title) in zip(axes, titles.items(), strict=True):
        panel.axvline(0, color=GREY, linewidth=0.7)
        for index, model in enumerate(models):
            scores = [parts[target, model][measure].drop_nulls() for target in targets]
            _boxes(panel, scores, (index + 0.5) * step - 0.42, step * 0.7, *SERIES[index])
        canvas.stripe(panel, len(targets))
        canvas.scale(panel, "x", words.short)
        panel.set_xlabel(title)
    canvas.name_rows(axes[0], labels, verdicts["significant"].to_list())
    canvas.legend(figure, {words.model(m): canvas.key(*SERIES[i]) for i, m in enumerate(models)})
    return figure


def _boxes(
    axes: Axes, scores: Sequence[pl.Series], shift: float, height: float, colour: str, marker: str
) -> None:
    drawn = {row + shift: values.to_numpy() for row, values in enumerate(scores) if len(values)}
    if not drawn:
        return
    rows = list(drawn)
    low, q1, median, q3, high = np.transpose(list(drawn.values()))
    axes.hlines(rows, low, high, color=colour, linewidth=0.7, zorder=2)
    boxes = [
        canvas.box(a, y - height / 2, b - a, height) for y, a, b in zip(rows, q1, q3, strict=True)
    ]
    canvas.shade(axes, boxes, "white", edgecolors=colour, linewidths=0.8, zorder=3)
    axes.plot(median, rows, marker, color=colour, markersize=3, zorder=4)


def named_curves(curve: pl.DataFrame) -> str:
    """Give the sentence that a note on `learning_curves` needs if some have no name."""
    many = curve["target"].n_unique() > len(SERIES)
    return f" The {len(SERIES)} best traits are named." * many


@canvas.drawing
def learning_curves(
    curve: pl.DataFrame, size: str = "people", title: str = "People in the training set"
) -> Figure:
    """Draw skill against the amount of data; of many traits, the best six are named."""
    parts = grouped(curve.sort(size, maintain_order=True), "target")
    final = {target: part["skill"].fill_null(-np.inf)[-1] for target, part in parts.items()}
    named = sorted(parts, key=lambda target: -final[target])[: len(SERIES)]
    labels = canvas.trait_labels(named)
    figure, (axes,) = canvas.panels(
        1, height=2.1, top=0.15, left=0.7, right=canvas.room(labels) + 0.6
    )
    axes.axhline(0, color=GREY, linewidth=0.7)
    lines = {}
    for target, part in parts.items():
        colour, marker = SERIES[named.index(target)] if target in named else (FAINT, "")
        (lines[target],) = axes.plot(
            floats(part, size),
            floats(part, "skill"),
            color=colour,
            marker=marker,
            zorder=3 if marker else 1,
        )
    axes.legend([lines[t] for t in named], labels, loc="upper left", bbox_to_anchor=(1.01, 1))
    axes.set(xlabel=title, ylabel="Error removed (skill)")
    canvas.scale(axes, "x", words.amount, 7)
    canvas.scale(axes, "y", canvas.percentage)
    return figure
