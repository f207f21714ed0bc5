"""`Picture`, and the style that all figures share. They are small enough for a phone's screen."""

import io
import textwrap
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import sqrt
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

from ...analysis.formatting import DataRow
from .fonts import use_small_font

# The Okabe-Ito palette suits colour-blind readers. Lines also differ in their markers.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#BBBBBB"
PALE_BLUE = "#9AD0EC"
COLOURS = [BLUE, ORANGE, "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00", "#777777"]
MARKERS = "os^Dv<>P"
WRONG_TO_RIGHT = LinearSegmentedColormap.from_list("right", [ORANGE, "#8c9a88", BLUE])
# The size of a figure and the height of a line of text, in inches.
SIZE, TEXT_LINE = (4.2, 3.4), 0.18
# Names are wrapped at this number of characters. They are never cut, so they stay distinct.
LEGEND_WIDTH = 48
LENGTH_LABEL = "digits of the longer operand"
MAX_BINS, MAX_PLACES = 24, 20
# The font size of crowded tick labels, and the least room between two of them, in points.
SMALL_FONT, LABEL_GAP = 8, 2.5
STYLE: Any = {
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,  # a $ in a user's label must not start a formula
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "addition",
}
# Dates are left out, so that the same data gives the same file. `dpi` affects only a map's cells.
FILE_FORMATS: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"dpi": 300, "metadata": {"Date": None}},
    "pdf": {"dpi": 300, "metadata": {"CreationDate": None}},  # last, because it changes the font
}


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure with its caption and its data. Nothing is drawn until a file is asked for."""

    name: str
    caption: str
    draw: Callable[[Any], Any]
    """A function that draws the figure on the given axes."""
    records: Iterable[DataRow]
    """The numbers in the figure, for its CSV file. They are read only once."""
    size: tuple[float, float] = SIZE
    title: str = ""
    panels: tuple[int, int] | None = None
    """The rows and columns of subplots. If it is set, `draw` gets an array of frameless axes."""
    is_shown: bool = True
    """False if the figure has nothing to show. A page then leaves it out, but writes its files."""

    @property
    def png(self) -> bytes:
        return png(self.fill, self.size)

    def fill(self, figure: Any) -> None:
        """Add axes to a matplotlib figure, and draw on them."""
        if self.panels:
            panels = figure.subplots(*self.panels, squeeze=False)
            for axes in panels.flat:
                axes.set_axis_off()
            self.draw(panels)
            return
        self.draw(axes := figure.subplots())
        axes.set_title(self.title)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context({**matplotlib.rcParamsDefault, **STYLE}), warnings.catch_warnings():
        # The font may lack a user's alphabet. The same label is readable in the page's text.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(draw: Callable[[Figure], Any], size: tuple[float, float]) -> Figure:
    """Return a figure for `render`. pyplot is avoided, so a user's figures are untouched."""
    with _styled():
        figure = Figure(size, dpi=170, layout="constrained")
        FigureCanvasAgg(figure)
        draw(figure)
    return figure


def render(figure: Figure, formats: Iterable[str] = tuple(FILE_FORMATS)) -> dict[str, bytes]:
    """Lay the figure out, and return its file in each format."""
    files = {}
    with _styled():
        layout = ConstrainedLayoutEngine()
        FigureCanvasAgg(figure)  # A figure that comes from another process has lost its canvas.
        layout.execute(figure)
        for axes in figure.axes:
            axes.apply_aspect()
        if [axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if _separate(axis)]:
            layout.execute(figure)
        figure.set_layout_engine(None)  # or each format would lay it out again
        for name in formats:
            if name == "pdf":
                use_small_font(figure)
            figure.savefig(file := io.BytesIO(), format=name, **FILE_FORMATS[name])
            files[name] = file.getvalue()
            _pin_labels(figure)
    return files


def _pin_labels(figure: Figure) -> None:
    """Keep the axis labels where they were drawn. Placing them measures every tick again."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            pixels = axis.label.get_transform().transform(axis.label.get_position())
            axis.set_label_coords(*axes.transAxes.inverted().transform(pixels))


def png(draw: Callable[[Figure], Any], size: tuple[float, float] = SIZE) -> bytes:
    return render(new_figure(draw, size), ["png"])["png"]


def column(records: list[DataRow], key: str) -> list[Any]:
    return [record[key] for record in records]


def line_style(index: int, name: str) -> dict[str, Any]:
    return {
        "label": textwrap.fill(name, LEGEND_WIDTH),
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        # The first is larger, so that it shows under the second where both are at 100%.
        "markersize": 4.5 if index else 8,
        "linestyle": ["-", "--", ":"][index % 3],
    }


def accuracy_axis(axes: Any, label: str = "exact match", name: str = "y") -> None:
    axes.set(**{f"{name}lim": (-0.04, 1.04), f"{name}label": label})
    getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis=name, color="#e6e6e6")
    axes.set_axisbelow(True)


def log_axis(axis: Any, from_zero: bool = False) -> None:
    """Make an axis logarithmic. Its labels are plain numbers, because `STYLE` disables mathtext."""
    set_scale = getattr(axis.axes, f"set_{axis.axis_name}scale")
    if from_zero:  # The stretch from 0 to 1 is linear.
        set_scale("symlog", linthresh=1, linscale=0.4)
    else:
        set_scale("log")
    axis.set_major_formatter(lambda value, _: f"{value:,g}")
    axis.set_minor_formatter("")


def shade(axes: Any, start: float, end: float, label: str) -> Any:
    """Shade a stretch of the x axis, and return its handle for a legend."""
    return axes.axvspan(start, end, color="#e3eff7", linewidth=0, zorder=0, label=label)


def legend_below(axes: Any, handles: Any = None, columns: int = 3) -> None:
    handles = handles or axes.lines
    labels = [handle.get_label() for handle in handles]
    axes.figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.2
    )


def legend_columns(names: Collection[str]) -> int:
    return 2 if max(map(len, names)) <= 20 else 1


def size_with_legend(names: Collection[str]) -> tuple[float, float]:
    """Return the size of a figure that has room for a legend of these names."""
    lines = sum(textwrap.fill(name, LEGEND_WIDTH).count("\n") + 1 for name in names)
    return SIZE[0], SIZE[1] + TEXT_LINE * max(0, lines / legend_columns(names) - 1)


def _separate(axis: Any) -> bool:
    """Shrink crowded labels, then rotate them, then hide some. Return whether any changed."""
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    labels = [label for at, label in ticks if low <= at <= high and label.get_text()]
    if len(labels) < 2:
        return False
    along = "xy".index(axis.axis_name)
    centres = [label.get_transform().transform(label.get_position())[along] for label in labels]
    point = axis.figure.dpi / 72

    def crowded(extents: list[float]) -> list[Any]:
        """Return the labels that must be hidden so that no two touch. The last one is kept."""
        placed = sorted(zip(centres, extents, labels, strict=True), key=lambda each: -each[0])
        dropped, edge = [], float("inf")
        for centre, extent, label in placed:
            if centre + extent / 2 > edge:
                dropped.append(label)
            else:
                edge = centre - extent / 2
        return dropped

    def unrotated_extents() -> list[float]:
        gap = LABEL_GAP * point if along == 0 else 0
        return [label.get_window_extent().size[along] + gap for label in labels]

    if not crowded(unrotated_extents()):
        return False
    axis.set_tick_params(labelsize=min(SMALL_FONT, labels[0].get_fontsize()))
    if not (dropped := crowded(unrotated_extents())):
        return True
    if along == 0:
        heights = [label.get_window_extent().height for label in labels]
        can_slant = not crowded([height * sqrt(2) for height in heights])
        angle, side = (45, "top") if can_slant else (90, "center")
        for label in labels:
            label.set(rotation=angle, rotation_mode="anchor", ha="right", va=side)
        dropped = crowded(heights)
    for label in dropped:
        label.set_visible(False)
    return True
