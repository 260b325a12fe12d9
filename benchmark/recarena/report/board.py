"""The board: ranked rows for each candidate set, and what a reader should know about them."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from recarena.evaluation.metrics import Metric
from recarena.evaluation.statistics import ALPHA, Estimate, compare_all
from recarena.evaluation.tasks import PLAIN
from recarena.records import Entry, Protocol, Reported, Results, UserResults, users_path
from recarena.report.rows import Row
from recarena.text import counted

_NAMED_PAIRS = 3


@dataclass(frozen=True)
class Comparison:
    reported: Reported
    measured: Estimate | None

    @property
    def difference(self) -> float | None:
        return None if self.measured is None else self.measured.value - self.reported.value


@dataclass(frozen=True, eq=False)
class Board:
    results: Results
    tables: dict[str, list[Row]]  # by candidate set, each in the order of the first

    @classmethod
    def of(cls, results: Results, folder: Path) -> "Board":
        protocol = results.protocol
        tables: dict[str, list[Row]] = {name: [] for name in protocol.candidates}
        for entry in results.entries:
            users = [UserResults.read(users_path(folder, run.key)) for run in entry.runs]
            for name, rows in tables.items():
                rows += [
                    Row.of(entry, reranker, name, protocol, users)
                    for reranker in (PLAIN, *entry.rerankers)
                ]
        for rows in tables.values():
            _rank(rows, protocol.main_metric)
        first = tables[protocol.candidates[0]]
        order = sorted(range(len(first)), key=lambda number: first[number].rank or len(first) + 1)
        return cls(
            results, {name: [rows[number] for number in order] for name, rows in tables.items()}
        )

    @property
    def protocol(self) -> Protocol:
        return self.results.protocol

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.tables.values() for row in rows]

    @property
    def leading(self) -> list[Row]:
        """The first candidate set's rows: one of each finished model, without re-rankers."""
        return [row for row in self.finished(self.protocol.candidates[0]) if row.reranker == PLAIN]

    def finished(self, candidates: str) -> list[Row]:
        return [row for row in self.tables[candidates] if row.entry.status == "ok"]

    @property
    def unfinished(self) -> list[Entry]:
        return [entry for entry in self.results.entries if entry.status != "ok"]

    @property
    def comparisons(self) -> list[Comparison]:
        rows = {(row.label, row.candidates): row for row in self.rows}
        return [
            Comparison(claim, rows[claim.model, claim.candidates].figures.get(claim.metric))
            for claim in self.results.reported
            if (claim.model, claim.candidates) in rows
        ]

    @property
    def budgets(self) -> dict[str, list[str]]:
        return _grouped([(entry.budget, entry.label) for entry in self.results.entries])

    @property
    def hardware(self) -> dict[str, list[str]]:
        return _grouped(
            [
                (run.fit.hardware, entry.label)
                for entry in self.results.entries
                for run in entry.runs
            ]
        )

    @property
    def versions(self) -> list[str]:
        return sorted(
            {
                f"{name} {version}"
                for entry in self.results.entries
                for name, version in entry.versions.items()
            }
        )

    @property
    def cautions(self) -> list[str]:
        first, *others = self.protocol.candidates
        found = [line for other in others if (line := self._disagreement(first, other))]
        if len(self.budgets) > 1:
            found.append(
                "This board mixes tuning budgets, so its models were not given equal effort."
            )
        if len(self.hardware) > 1:
            found.append("This board mixes hardware, so its times do not compare.")
        if any(len(row.seeds) == 1 for row in self.rows):
            found.append("Where a model has one seed, its interval takes in users only.")
        return found

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """What happened to single models: their label, and a sentence."""
        found = []
        for entry in self.results.entries:
            found += [(entry.label, remark) for run in entry.runs for remark in run.fit.remarks]
            if failures := [trial.fit.reason for trial in entry.trials if trial.fit.reason]:
                found.append(
                    (entry.label, f"{counted(len(failures), 'trial')} failed: {failures[0]}")
                )
        return list(dict.fromkeys(found))

    def _disagreement(self, first: str, other: str) -> str | None:
        ranks = [
            (a.label, a.rank, b.rank)
            for a, b in zip(self.tables[first], self.tables[other], strict=True)
            if a.rank and b.rank
        ]
        swapped = [
            (abs(a[2] - b[2]), a[0], b[0])
            for a, b in combinations(ranks, 2)
            if a[1] < b[1] and a[2] > b[2]
        ]
        if not swapped:
            return None
        named = "; ".join(
            f"{a} falls behind {b}" for _, a, b in sorted(swapped, reverse=True)[:_NAMED_PAIRS]
        )
        more = f", among {len(swapped)} such pairs" if len(swapped) > _NAMED_PAIRS else ""
        return f"{first} and {other} order the models differently. Under {other}, {named}{more}."


def _rank(rows: list[Row], metric: str) -> None:
    sign = Metric.parse(metric).sign
    scored = sorted(
        (row for row in rows if row.main), key=lambda row: -sign * row.figures[metric].value
    )
    if not scored:
        return
    values = [row.figures[metric].value for row in scored]
    for row, p_value in zip(
        scored, compare_all([row.main for row in scored if row.main])[0], strict=True
    ):
        row.rank = values.index(row.figures[metric].value) + 1
        row.p_value, row.ties_best = float(p_value), bool(p_value >= ALPHA)


def _grouped(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, label in dict.fromkeys(pairs):
        groups.setdefault(key, []).append(label)
    return groups
