"""What each stream gives alone, and what is lost without it."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from phonetrait.report import words
from phonetrait.report.figures import canvas
from phonetrait.report.figures.canvas import BLUE, GREY, ORANGE, floats
from phonetrait.report.findings import grouped

PANELS_A_ROW = 3
_MARKS = {"skill_alone": ("Skill alone", BLUE, "o"), "lost": ("Lost without it", ORANGE, "s")}


@canvas.drawing
def alone_and_lost(skills: pl.DataFrame) -> Figure:
    """Draw a panel for each trait on one scale, with the best stream on average at the top."""
    means = skills.group_by("stream").agg(pl.mean("skill_alone"))
    streams = means.sort("skill_alone", "stream", descending=[True, False])["stream"]
    labels, parts = [canvas.fit(words.stream(name)) for name in streams], grouped(skills, "target")
    columns = min(len(parts), PANELS_A_ROW)
    figure, axes = canvas.panels(
        len(parts),
        columns=columns,
        height=0.16 * len(labels) + 0.1,
        left=canvas.room(labels),
        top=0.5,
    )
    values = [0.0, *(value for column in _MARKS for value in skills[column])]
    margin = 0.07 * (max(values) - min(values)) or 0.01
    for panel, (target, part) in zip(axes, parts.items(), strict=True):
        ordered = part.sort(pl.col("stream").cast(pl.Enum(streams)))
        panel.axvline(0, color=GREY, linewidth=0.7)
        for shift, (column, (_, colour, marker)) in zip((-0.17, 0.17), _MARKS.items(), strict=True):
            rows = np.arange(len(labels)) + shift
            panel.plot(floats(ordered, column), rows, marker, color=colour, ms=3.5)
        panel.set_xlim(min(values) - margin, max(values) + margin)
        panel.set_title(canvas.fit(words.trait(target), 28), weight="bold")
        canvas.stripe(panel, len(labels))
        canvas.scale(panel, "x", canvas.percentage, 4)
    for panel in axes[::columns]:
        canvas.name_rows(panel, labels)
    canvas.legend(figure, {name: canvas.key(*style) for name, *style in _MARKS.values()})
    return figure
