"""The figures of Mønsted et al.: overfitting, and other combinations of the items."""

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from phonetrait.core.big_five import SCORINGS
from phonetrait.report import words
from phonetrait.report.figures import canvas
from phonetrait.report.figures.canvas import BLUE, GREY, INK, RED, SKY, SMALL, floats
from phonetrait.report.findings import distinct, grouped

_IMPROVEMENT = "Improvement over baseline"


@canvas.drawing
def overfitting(curve: pl.DataFrame) -> Figure:
    """Draw both protocols against the size of the sample."""
    figure, (axes,) = canvas.panels(1, height=2.2, left=1.1, right=0.7)
    axes.axhline(0, color=GREY, linewidth=0.7)
    keys: dict[str, Artist] = {}
    for name, part in grouped(curve.sort("people", maintain_order=True), "protocol").items():
        colour, style = (RED, "s--") if name == "leaky" else (BLUE, "o-")
        people, mean, sd = (floats(part, c) for c in ("people", "improvement", "improvement_sd"))
        beside = people * (1.012 if name == "leaky" else 0.988)
        axes.vlines(beside, mean - sd, mean + sd, color=colour, linewidth=0.7)
        (keys[words.protocol(name)],) = axes.plot(people, mean, style, color=colour)
    axes.set(xscale="log", xlabel="People in the sample (log scale)", ylabel=_IMPROVEMENT)
    sizes = np.unique(floats(curve, "people"))
    apart = np.diff(np.log(sizes), append=np.inf) > 0.05 * np.ptp(np.log(sizes))
    axes.set_xticks(sizes[apart], [words.count(size) for size in sizes[apart]])
    axes.minorticks_off()
    canvas.scale(axes, "y", canvas.percentage)
    canvas.legend(figure, keys)
    return figure


@canvas.drawing
def reductions(summary: pl.DataFrame, quantiles: pl.DataFrame) -> Figure:
    """Draw Figure B.3: how predictable each reduction's components are over the test sets."""
    methods = summary["method"].to_list()
    labels = [words.reduction(method) for method in methods]
    figure, (axes,) = canvas.panels(1, height=0.32 * len(methods), left=canvas.room(labels))
    axes.axvline(0, color=GREY, linewidth=0.7)
    for method, part in grouped(quantiles, "method").items():
        spread = floats(part, "improvement")
        row = np.full(len(spread), methods.index(method) + 0.22)
        axes.plot(spread, row, "|-", color=SKY, markersize=5, linewidth=0.7)
    means = np.arange(len(methods)) - 0.1
    axes.hlines(
        means, floats(summary, "improvement_low"), floats(summary, "improvement_high"), BLUE
    )
    axes.plot(floats(summary, "improvement"), means, "o", color=BLUE)
    canvas.stripe(axes, len(methods))
    canvas.name_rows(axes, labels)
    canvas.scale(axes, "x", canvas.percentage, 7)
    axes.set_xlabel(f"{_IMPROVEMENT}, mean of the components")
    keys: dict[str, Artist] = {
        "Mean and 95% interval": canvas.key(BLUE, "o", linestyle="-"),
        "Test sets: quartiles and middle 95%": canvas.key(SKY, "|", markersize=6, linestyle="-"),
    }
    canvas.legend(figure, keys)
    return figure


@canvas.drawing
def loadings(weights: pl.DataFrame) -> Figure:
    """Draw Figure B.4: each reduction's most predictable component, its items grouped by trait."""
    components = grouped(weights, "method", "component")
    traits = distinct(weights, "trait")
    figure, axes = canvas.panels(
        len(components), columns=1, height=0.75, left=0.65, bottom=0.4, gap=(0, 0.33)
    )
    for panel, ((method, component), part) in zip(axes, components.items(), strict=True):
        items, means = [], []
        for name, group in grouped(part, "trait").items():
            start, width = traits.index(name) - 0.45, 0.9 / group.height
            means.append(canvas.box(start, 0, 0.9, group["trait_mean"][0]))
            items += [
                canvas.box(start + (index + 0.25) * width, 0, width / 2, weight)
                for index, weight in enumerate(floats(group, "weight"))
            ]
        canvas.shade(panel, means, canvas.PALE)
        canvas.shade(panel, items, BLUE)
        panel.axhline(0, color=INK, linewidth=0.6)
        limit = 1.1 * np.nanmax(np.abs(floats(part, "weight"))) or 1
        panel.set(xlim=(-0.5, len(traits) - 0.5), ylim=(-limit, limit), xticks=[], ylabel="Weight")
        panel.set_title(f"{words.reduction(method)}, component {component}")
        panel.spines["bottom"].set_visible(False)
        canvas.scale(panel, "y", words.short, 4)
    size = canvas.FONT_SIZE if len(traits) < 6 else SMALL
    labels = [canvas.squeeze(words.trait(str(name)), 5.8 / len(traits), 2, size) for name in traits]
    canvas.name_columns(axes[-1], labels, size=size)
    return figure


@canvas.drawing
def component_correlations(pairs: pl.DataFrame) -> Figure:
    """Draw each reduction's correlations among its components, and with the traits."""
    pairs = pairs.filter(~pl.col("method").is_in(SCORINGS)).with_columns(
        other=pl.when(pl.col("other_method").is_in(SCORINGS))
        .then(pl.col("other_component"))
        .otherwise("#" + pl.col("other_component"))
    )
    methods = grouped(pairs, "method")
    rows, columns = distinct(pairs, "component"), distinct(pairs, "other")
    figure, axes = canvas.panels(
        len(methods),
        columns=2 if len(methods) > 1 else 1,
        height=0.17 * len(rows),
        left=0.35,
        right=0.1,
        bottom=0.3,
        gap=(0.4, 0.5),
    )
    for panel, (method, part) in zip(axes, methods.items(), strict=True):
        values = canvas.matrix(part, "r", ("component", rows), ("other", columns))
        canvas.heat(panel, values, 1, numbers=len(columns) <= 11)
        canvas.name_rows(panel, [f"#{row}" for row in rows], size=SMALL)
        canvas.name_columns(panel, [canvas.fit(column, 4) for column in columns], size=SMALL)
        panel.set_title(words.reduction(method))
    return figure
