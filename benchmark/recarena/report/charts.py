"""Charts as SVG, in one style."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from recarena.evaluation.statistics import Estimate

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "recarena",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 9,
}


@dataclass
class Series:
    label: str
    colour: str
    x: list[Any] = field(default_factory=list)
    y: list[float] = field(default_factory=list)
    margins: list[float] = field(default_factory=list)

    def add(self, x: Any, estimate: Estimate) -> "Series":
        self.x.append(x)
        self.y.append(estimate.value)
        self.margins.append(estimate.margin)
        return self


def short(label: str) -> str:
    label = "".join(c if c.isprintable() else " " for c in label)
    return label if len(label) <= 36 else f"{label[:17]}…{label[-18:]}"


def svg(draw: Callable[[Axes], object], width: float = 5.2, height: float = 3.2) -> str:
    with (
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore"),
    ):  # the reader's fonts set the text
        figure = Figure((width, height))
        draw(figure.add_subplot())
        figure.savefig(
            buffer := StringIO(),
            format="svg",
            bbox_inches="tight",
            metadata={"Date": None, "Creator": None},
        )
    return buffer.getvalue()


def log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(
        LogLocator(subs=(1,) if high > 300 * low else (1, 3) if high > 20 * low else (1, 2, 5))
    )
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def lines(
    series: Sequence[Series],
    x_label: str,
    y_label: str,
    line: str = "-",
    ticks: dict[int, str] | None = None,
) -> str:
    def draw(axes: Axes) -> None:
        handles = []
        for one in series:
            handles += axes.plot(
                one.x, one.y, linestyle=line, marker="o", markersize=4, color=one.colour
            )
            if one.margins:
                lows, highs = (
                    [y + sign * m for y, m in zip(one.y, one.margins, strict=True)]
                    for sign in (-1, 1)
                )
                axes.vlines(one.x, lows, highs, color=one.colour, alpha=0.5)
        xs = [x for one in series for x in one.x]
        if ticks:
            axes.set_xticks(list(ticks), list(ticks.values()))
        elif not isinstance(xs[0], str) and 0 < 12 * min(xs) < max(xs):
            log_x(axes)
        elif not isinstance(xs[0], str):
            axes.xaxis.set_major_locator(
                MaxNLocator(6, integer=all(isinstance(x, int) for x in xs))
            )
        axes.set(xlabel=x_label, ylabel=y_label)
        labels = [
            f" {short(one.label)}" for one in series
        ]  # a label that starts with _ would be left out
        axes.legend(
            handles,
            labels,
            loc="upper center",
            bbox_to_anchor=(0.47, -0.2),
            ncols=3 if max(map(len, labels)) < 20 else 2,
            columnspacing=0.8,
            handletextpad=0.1,
        )

    return svg(draw)


def label_points(axes: Axes, points: list[tuple[float, float]], labels: list[str]) -> None:
    """Names in an even column at the right, each joined to its point, so that none overlap."""
    order = sorted(range(len(points)), key=lambda number: points[number][1])
    for place, number in enumerate(order):
        line = {
            "arrowstyle": "-",
            "color": "#b6bec9",
            "linewidth": 0.6,
            "relpos": (0, 0.5),
            "patchA": None,
        }
        height = (place + 0.5) / len(order)
        axes.annotate(
            labels[number],
            points[number],
            (1.06, height),
            textcoords="axes fraction",
            va="center",
            fontsize=9,
            arrowprops=line,
        )
