"""The shared look of figures, their layout and their saving.

Layout is worked out in inches from measured labels: matplotlib's own layout engines draw a figure
several times over, which is most of the cost of a grid of panels.
"""

import functools
import io
import pickle
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec

import matplotlib.style
import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from phonetrait.core.dataset import Floats
from phonetrait.core.errors import printable
from phonetrait.report import words
from phonetrait.report.blocks import DRAWN, Drawing

WIDTH = 7.0
DPI = 200
"""Of the manuscript's pictures. A journal's typesetter gets the PDF files."""

FONT_SIZE = 8
SMALL = 6.5
LINE = 0.125
"""The height of a line of text, in inches."""

INK, GREY, FAINT, PALE = "#1d232a", "#6b737c", "#dde1e5", "#bfdcee"
# Okabe and Ito's colours, which stay apart under each kind of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
SERIES = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^"), (PINK, "D"), (SKY, "v"), (RED, "P"))
"""A colour always comes with a shape, so that a figure also reads in grey."""

DIVERGING = LinearSegmentedColormap.from_list("signed", [RED, "white", BLUE])

_STYLE: dict[str, Any] = {
    # Text is measured in matplotlib's own font, the same everywhere; the others are narrower.
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial", "sans-serif"],
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "axes.titlesize": FONT_SIZE,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "phonetrait",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}

P = ParamSpec("P")


def drawing(draw: Callable[P, Figure]) -> Callable[P, Drawing]:
    """Draw in the report's style, whatever the user's own, and save the same bytes every time."""

    @functools.wraps(draw)
    def once(*args: P.args, **kwargs: P.kwargs) -> Drawing:
        drawn, key = DRAWN.get({}), pickle.dumps((draw.__module__, draw.__name__, args, kwargs))
        if key not in drawn:
            drawn[key] = save(*args, **kwargs)
        return drawn[key]

    def save(*args: P.args, **kwargs: P.kwargs) -> Drawing:
        svg, pdf, png = io.BytesIO(), io.BytesIO(), io.BytesIO()
        with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
            # The browser has fonts for other scripts, since the SVG keeps text as text.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = draw(*args, **kwargs)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
            figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 1})
        width, height = figure.get_figwidth(), figure.get_figheight()
        return Drawing(_slim(svg.getvalue()), pdf.getvalue(), width, height, png.getvalue())

    return once


def _slim(svg: bytes) -> bytes:
    """Cut path coordinates to a hundredth of a point, to keep the report small."""
    return re.sub(rb'<path d="[^"]*"', lambda path: re.sub(rb"(\.\d\d)\d+", rb"\1", path[0]), svg)


def fit(text: str, width: int = 42, lines: int = 1) -> str:
    """Wrap a label to `lines` of `width` characters, less those that XML cannot hold."""
    text = printable(text)
    if len(text) > width * lines:
        text = text[: width * lines - 1] + "…"
    return textwrap.fill(text, width, max_lines=lines, placeholder="…")


def _inches(labels: Iterable[str], size: float) -> float:
    font = FontProperties(size=size)
    lines = {line for text in labels for line in text.splitlines()}
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return float(max(widths, default=0)) / 72


def room(labels: Iterable[str], size: float = FONT_SIZE) -> float:
    """Return the inches that the longest label needs, even in bold."""
    return _inches(labels, size) * 1.14 + 0.12


def squeeze(text: str, inches: float, lines: int = 1, size: float = SMALL) -> str:
    """Wrap a label like `fit`, but to a measured width: capitals need more than small letters."""
    width = max(2, int(inches * 72 / size / 0.5))
    while width > 2 and _inches([fit(text, width, lines)], size) > inches:
        width -= 1 + width // 20
    return fit(text, width, lines)


def trait_labels(targets: Iterable[str]) -> list[str]:
    """Name traits on an axis."""
    return [fit(words.trait(target)) for target in targets]


def place(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes, measured in inches from the figure's top left corner."""
    across, down = figure.get_figwidth(), figure.get_figheight()
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def panels(
    count: int,
    *,
    height: float,
    columns: int | None = None,
    left: float = 0.6,
    top: float = 0.3,
    bottom: float = 0.45,
    right: float = 0.2,
    gap: tuple[float, float] = (0.3, 0.55),
) -> tuple[Figure, list[Axes]]:
    """Make a figure of equal panels, row by row; margins and gaps are in inches."""
    columns = columns or count
    rows = -(-count // columns)
    width = (WIDTH - left - right - gap[0] * (columns - 1)) / columns
    figure = Figure((WIDTH, top + rows * height + (rows - 1) * gap[1] + bottom))
    cells = (divmod(index, columns) for index in range(count))
    return figure, [
        place(
            figure, left + column * (width + gap[0]), top + row * (height + gap[1]), width, height
        )
        for row, column in cells
    ]


def name_rows(axes: Axes, labels: Sequence[str], bold: Sequence[bool] = (), **style: Any) -> None:
    """Name the rows of a plot from the top down; plain text is far quicker than ticks."""
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
    beside = axes.get_yaxis_text1_transform(5)[0]
    for row, text in enumerate(labels):
        weight = "bold" if bold and bold[row] else "normal"
        if text:
            axes.text(
                0, row, text, transform=beside, ha="right", va="center", weight=weight, **style
            )


def name_columns(axes: Axes, labels: Sequence[str], *, upright: bool = False, **style: Any) -> None:
    """Name the columns of a plot, below it."""
    axes.set(xlim=(-0.5, len(labels) - 0.5), xticks=[])
    below = axes.get_xaxis_text1_transform(4)[0]
    turn: dict[str, Any] = {"ha": "center", "va": "top"}
    if upright:
        turn = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    for column, text in enumerate(labels):
        axes.text(column, 0, text, transform=below, **turn, **style)


def box(x: float, y: float, width: float, height: float) -> Floats:
    """Return a rectangle's corners."""
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])


def shade(axes: Axes, shapes: Sequence[Floats], colours: str | Sequence[str], **style: Any) -> None:
    """Fill many polygons as one artist. They do not move the limits of the axes."""
    style = {"facecolors": colours, "linewidths": 0, **style}
    axes.add_collection(PolyCollection(shapes, **style), autolim=False)


def stripe(axes: Axes, rows: int) -> None:
    """Shade every other row, to lead the eye from a name to its marks."""
    bands = [box(0, row - 0.5, 1, 1) for row in range(0, rows, 2)]
    shade(axes, bands, "#f4f6f8", transform=axes.get_yaxis_transform(), zorder=0)
    axes.spines["left"].set_visible(False)
    axes.set(ylim=(rows - 0.5, -0.5), yticks=[])


def scale(axes: Axes, side: str, write: Callable[[float], str], ticks: int = 6) -> None:
    """Put a few round ticks on the `x` or `y` axis, written as in the tables."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: write(value))


def percentage(value: float) -> str:
    """Write a tick on a scale of fractions."""
    return f"{words.amount(round(value * 100, 6))}%"


def compact(value: float) -> str:
    """Write a tick of any size in few characters: 0.25, 40k, 2M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return words.amount(value / size) + suffix
    return words.amount(round(value, 12))


def key(colour: str, marker: str = "", **style: Any) -> Line2D:
    """Make a legend's symbol."""
    return Line2D([], [], **{"color": colour, "marker": marker, "linestyle": "", **style})


def legend(figure: Figure, entries: dict[str, Artist], columns: int | None = None) -> None:
    """Put a legend along the top of a figure."""
    figure.legend(
        list(entries.values()),
        list(entries),
        loc="upper center",
        ncols=columns or len(entries),
        borderaxespad=0.1,
    )


def floats(frame: pl.DataFrame, column: str) -> Floats:
    """Return a column as numbers, with NaN for what is missing."""
    return np.asarray(frame[column].cast(pl.Float64).to_numpy(), dtype=np.float64)


def matrix(
    frame: pl.DataFrame,
    value: str,
    rows: tuple[str, Sequence[Any]],
    columns: tuple[str, Sequence[Any]],
) -> Floats:
    """Spread a long table over the given (column name, its values) down and across."""
    cells = {(a, b): v for a, b, v in frame.select(rows[0], columns[0], value).iter_rows()}
    return np.array([[cells.get((a, b)) for b in columns[1]] for a in rows[1]], dtype=np.float64)


def heat(
    axes: Axes, values: Floats, limit: float, *, numbers: bool, stars: Floats | None = None
) -> None:
    """Colour a grid of signed values up to `limit`, and star the cells where `stars` is 1."""
    down, across = values.shape
    axes.pcolormesh(
        np.arange(across + 1) - 0.5,
        np.arange(down + 1) - 0.5,
        np.ma.masked_invalid(values),
        cmap=DIVERGING.with_extremes(bad=FAINT),
        vmin=-limit,
        vmax=limit,
        edgecolors="white",
        linewidth=0.4,
    )
    axes.set(xticks=[], yticks=[], ylim=(down - 0.5, -0.5), frame_on=False)
    for (row, column), value in np.ndenumerate(values):
        star = "*" if stars is not None and stars[row, column] == 1 else ""
        if text := (words.decimal(value) if numbers else "") + star:
            colour = "white" if value > 0.7 * limit else INK
            size, drop = (SMALL, 0) if numbers else (10, 0.16)  # a lone star sits high in its line
            axes.text(column, row + drop, text, ha="center", va="center", size=size, color=colour)


def colour_key(axes: Axes, limit: float) -> None:
    """Fill narrow axes with the scale of `heat`."""
    edges = np.linspace(-limit, limit, 22)
    middles = (edges[1:, None] + edges[:-1, None]) / 2
    axes.pcolormesh([0, 1], edges, middles, cmap=DIVERGING, vmin=-limit, vmax=limit)
    axes.yaxis.tick_right()
    axes.set(xticks=[], frame_on=False)
    axes.set_yticks(
        [-limit, 0, limit], [words.short(end) for end in (-limit, 0, limit)], size=SMALL
    )
