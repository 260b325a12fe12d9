"""What is drawn of a board."""

from collections import defaultdict
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from recarena.report.board import Board
from recarena.report.charts import Series, label_points, lines, log_x, short, svg
from recarena.report.rows import Row

MOST_SERIES = 10  # a picture with lines shows the best so many
_MOST_SWEEPS = 16
_GROUPS = {
    "history": "rows in the user's history",
    "popularity": "training rows of the user's targets, on average",
}


class Plots:
    def __init__(self, board: Board) -> None:
        self.board, self.metric = board, board.protocol.main_metric
        self.best = [row for row in board.leading if row.main][:MOST_SERIES]
        self.colours = {row.label: f"C{number}" for number, row in enumerate(board.leading)}

    def _series(self, row: Row) -> Series:
        return Series(row.label, self.colours[row.label])

    def scores(self, candidates: str) -> str | None:
        rows = [row for row in self.board.tables[candidates] if row.main][::-1]

        def draw(axes: Axes) -> None:
            figures, places = [row.figures[self.metric] for row in rows], range(len(rows))
            colours = ["#c2410c" if row.ties_best else "#334155" for row in rows]
            axes.hlines(
                places,
                [figure.low for figure in figures],
                [figure.high for figure in figures],
                colours,
            )
            axes.scatter([figure.value for figure in figures], places, 14, colours, zorder=3)
            axes.set_yticks(places, [short(row.label) for row in rows])
            axes.xaxis.set_major_locator(MaxNLocator(5))
            axes.set(
                xlabel=f"test {self.metric} ({candidates}), with 95% intervals",
                ylim=(-0.7, len(rows) - 0.3),
            )

        return svg(draw, 4.2, max(1.2, 0.28 * len(rows))) if rows else None

    def cost(self, candidates: str) -> str | None:
        rows = [row for row in self.board.tables[candidates] if row.main and not row.reranker]

        def draw(axes: Axes) -> None:
            points = [
                (max(row.cost["fit_seconds"], 0.01), row.figures[self.metric].value) for row in rows
            ]
            axes.scatter([x for x, _ in points], [y for _, y in points], 18, "#334155", zorder=3)
            log_x(axes)
            axes.set(
                xlabel="seconds for one fit (0.01 or more)",
                ylabel=f"test {self.metric} ({candidates})",
            )
            label_points(axes, points[: 2 * MOST_SERIES], [short(row.label) for row in rows])

        return svg(draw, 4.4, max(3.2, 0.2 * min(len(rows), 2 * MOST_SERIES))) if rows else None

    def curves(self) -> Iterator[tuple[str, str]]:
        fits = [
            (row, row.entry.runs[0].fit)
            for row in self.board.leading
            if len(row.entry.runs[0].fit.curve) > 1
        ]
        for part, name in (("score", f"validation {self.metric}"), ("loss", "training loss")):
            series = []
            for row, fit in fits[:MOST_SERIES]:
                if values := {
                    n: value
                    for n, epoch in enumerate(fit.curve, 1)
                    if (value := getattr(epoch, part)) is not None
                }:
                    series.append(
                        Series(
                            row.label, self.colours[row.label], list(values), list(values.values())
                        )
                    )
            if series:
                yield f"{name} by epoch, first seed", lines(series, "epoch", name)

    def groups(self, candidates: str) -> Iterator[tuple[str, str]]:
        rows = [
            row
            for row in self.board.tables[candidates]
            if any(row.label == best.label for best in self.best)
        ]
        for group, name in _GROUPS.items():
            series = [self._series(row) for row in rows]
            for row, one in zip(rows, series, strict=True):
                for digits, estimate in row.groups.get(group, {}).items():
                    one.add(digits, estimate)
            ticks = {digits: _at_least(digits) for one in series for digits in one.x}
            if ticks:
                yield (
                    f"{self.metric} by {name}",
                    lines(series, name, f"test {self.metric} ({candidates})", ticks=ticks),
                )

    def sweeps(self) -> Iterator[tuple[str, str]]:
        """Test scores of rows that sweep a parameter; then validation scores of the trials."""
        tested: defaultdict[str, dict[str, Series]] = defaultdict(dict)
        tried: defaultdict[str, dict[str, Series]] = defaultdict(dict)
        for row in (
            row
            for row in self.board.tables[self.board.protocol.candidates[0]]
            if row.main and not row.reranker
        ):
            for name, value in row.entry.sweep.items():
                label = (
                    row.label.replace(f"{name}={value}", "")
                    .replace(" ()", "")
                    .replace("(, ", "(")
                    .replace(", )", ")")
                )
                series = tested[name].setdefault(label, Series(label, f"C{len(tested[name])}"))
                series.add(value, row.figures[self.metric])
            for trial in row.entry.trials:
                for name, value in (
                    trial.params.items()
                    if trial.fit.status == "ok" and trial.fit.score is not None
                    else ()
                ):
                    series = tried[name].setdefault(row.label, self._series(row))
                    series.x.append(value)
                    series.y.append(trial.fit.score or 0)
        for name, found in list(tested.items())[:_MOST_SWEEPS]:
            yield (
                f"test {self.metric} against {name}",
                lines(_ordered(found), name, f"test {self.metric}"),
            )
        for name, found in list(tried.items())[:_MOST_SWEEPS]:
            yield (
                f"trials against {name}",
                lines(_ordered(found), name, f"validation {self.metric}", line="none"),
            )


def _ordered(found: dict[str, Series]) -> list[Series]:
    """Each series sorted by x, with x as text unless all are numbers."""
    series = list(found.values())[:MOST_SERIES]
    are_numbers = all(type(x) in (int, float) for one in series for x in one.x)
    for one in series:
        one.x = one.x if are_numbers else [short(str(x)) for x in one.x]
        order = sorted(range(len(one.x)), key=one.x.__getitem__)
        one.x, one.y, one.margins = (
            [values[n] for n in order] if values else [] for values in (one.x, one.y, one.margins)
        )
    return series


def _at_least(digits: int) -> str:
    """A short label for counts with so many binary digits."""
    least = 2**digits // 2
    return "0" if not least else f"{least}+" if least < 1000 else f"{least // 1000}k+"
