"""Accumulated local effects of single features."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phonetrait.core.dataset import Floats
from phonetrait.report import words
from phonetrait.report.figures import canvas
from phonetrait.report.figures.canvas import BLUE, GREY, SMALL, floats
from phonetrait.report.findings import grouped

COLUMNS = 5
LONG_TAIL = 6
"""A range of more than this many interquartile ranges would squeeze most people into a corner."""


@canvas.drawing
def local_effects(ale: pl.DataFrame) -> Figure:
    """Draw a row of curves for each trait, on one vertical scale a row."""
    rows = [
        list(grouped(part, "feature").values())[:COLUMNS]
        for part in grouped(ale, "target").values()
    ]
    labels = [[_label(curve) for curve in curves] for curves in rows]
    below = 0.3 + 0.11 * max(text.count("\n") + 1 for texts in labels for text in texts)
    figure, axes = canvas.panels(
        COLUMNS * len(rows),
        columns=COLUMNS,
        height=0.85,
        left=0.58,
        right=0.12,
        bottom=below,
        gap=(0.16, below + 0.3),
    )
    for row, curves in enumerate(rows):
        panels = axes[row * COLUMNS : (row + 1) * COLUMNS]
        effects = np.concatenate([floats(curve, "effect") for curve in curves])
        low, high = np.nanmin(effects, initial=0), np.nanmax(effects, initial=0)
        spread = high - low or 1
        for panel, curve, text in zip(panels, curves, labels[row], strict=False):
            _curve(panel, curve)
            panel.set_ylim(low - 0.35 * spread, high + 0.05 * spread)
            panel.set_xlabel(text, size=SMALL, labelpad=2)
        for panel in panels[1:]:
            panel.set_yticks([])
        for panel in panels[len(curves) :]:
            panel.remove()
        canvas.scale(panels[0], "y", words.short, 4)
        panels[0].set_title(canvas.fit(words.trait(curves[0]["target"][0]), 80), weight="bold")
    return figure


def _label(curve: pl.DataFrame) -> str:
    feature, description, unit = curve["feature", "description", "unit"].row(0)
    # Spaces give a bare feature name somewhere to wrap.
    text = (description or feature).rstrip(".").replace("_", " ")
    return canvas.squeeze(text + (f" ({unit})" if unit and unit != "none" else ""), 1.2, 7)


def _curve(axes: Axes, curve: pl.DataFrame) -> None:
    x = _horizontal_scale(axes, floats(curve, "value"))
    axes.axhline(0, color=GREY, linewidth=0.5, linestyle=":")
    if len(x) > 1:
        density = floats(curve, "people")[1:] / np.maximum(np.diff(x), np.ptp(x) / 100)
        heights = 0.2 * density / density.max()
        outline = np.column_stack([x.repeat(2), np.pad(heights.repeat(2), 1)])
        canvas.shade(axes, [outline], "#c9cfd6", transform=axes.get_xaxis_transform())
    axes.plot(x, floats(curve, "effect"), color=BLUE)
    axes.tick_params(labelsize=SMALL, pad=2)


def _horizontal_scale(axes: Axes, values: Floats) -> Floats:
    """Set the ticks and return the positions of `values`, compressing a long tail."""
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    if np.ptp(values) <= LONG_TAIL * (q3 - q1):
        canvas.scale(axes, "x", canvas.compact, 3)
        return values
    centre, unit = (0 if values[0] >= 0 and q1 < q3 - q1 else median), (q3 - q1) / 2
    positions = np.arcsinh((values - centre) / unit)
    even = centre + unit * np.sinh(positions[0] + np.ptp(positions) * np.array([0.1, 0.48, 0.86]))
    for digits in (1, 2, 3):
        ticks = np.array([float(f"{value:.{digits}g}") for value in even])
        places = np.arcsinh((ticks - centre) / unit)
        if np.diff(places).min() > 0.28 * np.ptp(positions):
            break
    axes.set_xticks(places, [canvas.compact(tick) for tick in ticks])
    return np.asarray(positions)
