"""Power and accuracy by sample size."""

import polars as pl
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from phonetrait.report import words
from phonetrait.report.figures import canvas
from phonetrait.report.figures.canvas import BLUE, GREY, ORANGE, PALE, floats
from phonetrait.report.preregistration import USUAL_POWER


@canvas.drawing
def power_curves(plan: pl.DataFrame, assumed: pl.DataFrame) -> Figure:
    """Draw the chance of detecting a trait, and the held-out r, against the number of people."""
    figure, (power, accuracy) = canvas.panels(2, height=2.2, top=0.65, left=0.7, gap=(0.8, 0))
    people, one = floats(plan, "people"), assumed.row(0, named=True)
    several = one["traits"] > 1
    entries: dict[str, Artist] = {}
    label = f"All {one['traits']} traits have the effect" if several else "Expected"
    (entries[label],) = power.plot(people, floats(plan, "power"), "o-", color=BLUE, zorder=4)
    if several:
        alone = floats(plan, "power_alone")
        (entries["Only one has it"],) = power.plot(people, alone, "s--", color=ORANGE, zorder=3)
    ends = floats(plan, "r_10th"), floats(plan, "r_90th")
    accuracy.vlines(people, *ends, color=PALE, linewidth=5, zorder=1)
    entries["80% of studies"] = canvas.key(PALE, "s")
    if "power_low" in plan:
        ends = floats(plan, "power_low"), floats(plan, "power_high")
        power.vlines(people, *ends, color=GREY, linewidth=0.9, zorder=2)
        label = f"{words.whole_percent(one['confidence'])} interval of the true r"
        entries[label] = canvas.key(GREY, "|", markersize=8)
    accuracy.plot(people, floats(plan, "r_expected"), "o-", color=BLUE)
    power.axhline(USUAL_POWER, color=GREY, linewidth=0.7, linestyle=":")
    accuracy.axhline(0, color=GREY, linewidth=0.7)
    accuracy.axhline(one["r_true"], color=GREY, linewidth=0.7, linestyle=":")
    power.set(ylim=(-0.03, 1.03), ylabel="Power for one trait", title="Simulated power")
    title = f"Simulated accuracy (dotted: true r = {words.decimal(one['r_true'])})"
    accuracy.set(ylabel="Held-out r", title=title)
    for axes, write in ((power, canvas.percentage), (accuracy, words.short)):
        axes.set(xlim=(0, people[-1] * 1.05), xlabel="People")
        canvas.scale(axes, "x", words.count)
        canvas.scale(axes, "y", write)
    canvas.legend(figure, entries)
    return figure
