"""Telling the user how a run goes: a live table in a terminal, and plain lines in the log."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from recarena.running.jobs import Outcome
from recarena.running.scheduling import Assignment
from recarena.running.study import Study
from recarena.text import duration


class Progress:
    def __init__(self, log: Path, quiet: bool = False) -> None:
        self._log = log
        self._console = Console(stderr=True, quiet=quiet, highlight=False, force_jupyter=False)
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        self._seconds: defaultdict[str, list[float]] = defaultdict(list)

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._live.stop()

    def say(self, line: str, detail: str = "") -> None:
        self._console.print(line, markup=False, emoji=False, soft_wrap=True)
        with self._log.open("a", encoding="utf-8") as log:
            log.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}\n{detail}")

    def finished(self, done: Assignment, outcome: Outcome) -> None:
        study, fit = done.study, outcome.fit
        self._seconds[study.contestant.label].append(done.seconds)
        if fit.is_usable:
            epochs = f" at epoch {fit.best_epoch} of {len(fit.curve)}" if len(fit.curve) > 1 else ""
            pruned = ", pruned" if fit.status == "pruned" else ""
            result = f"validation {study.suite.main_metric} {_figure(fit.score)}{epochs}{pruned}"
        else:
            result = f"{fit.status}: {fit.reason}"
        self.say(
            f"{study.contestant.label}, {_title(done)}: {result} ({duration(done.seconds)})",
            outcome.trace,
        )

    def show(self, studies: Sequence[Study], running: list[Assignment]) -> None:
        if not self._live.is_started:
            return
        n_left = sum(study.n_jobs - len(study.outcomes) for study in studies if not study.is_done)
        caption = f"jobs left: {n_left}; time left: {self._time_left(studies, running)}"
        metric = studies[0].suite.main_metric
        table = Table(
            "model",
            "job",
            "epoch",
            f"best {metric}",
            "running",
            box=None,
            caption=caption,
            caption_justify="left",
        )
        for now in running:
            study, pulse = now.study, now.worker.pulse
            fits = [outcome.fit for outcome in study.outcomes.values()] + ([pulse] if pulse else [])
            best = max(
                (fit.score for fit in fits if fit.score is not None),
                key=lambda s: study.sign * s,
                default=None,
            )
            epoch = str(len(pulse.curve) + 1) if pulse else "starting"
            table.add_row(
                Text(study.contestant.label),
                _title(now),
                epoch,
                _figure(best),
                f"{now.seconds:.0f} s",
            )
        self._live.update(table, refresh=True)

    def _time_left(self, studies: Sequence[Study], running: list[Assignment]) -> str:
        if not self._seconds:
            return "not known yet"
        usual = {label: mean(seconds) for label, seconds in self._seconds.items()}
        work = sum(
            usual.get(study.contestant.label, mean(usual.values()))
            * (study.n_jobs - len(study.outcomes))
            for study in studies
            if not study.is_done
        )
        return f"about {duration(max(work - sum(now.seconds for now in running), 10) / max(len(running), 1))}"


def _title(assignment: Assignment) -> str:
    study, job = assignment.study, assignment.job
    fold = f"fold {study.fold + 1}, " if study.suite.split.method == "kfold" else ""
    return fold + job.title + ("" if job.is_final else f" of {study.budget}")


def _figure(score: float | None) -> str:
    return "-" if score is None else f"{score:.4f}"
