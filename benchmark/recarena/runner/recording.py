"""Turning finished studies into records and a board, as a run goes on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from recarena import files
from recarena.errors import InputError
from recarena.execution.study import Study
from recarena.protocol.experiment import Arena
from recarena.report.board import Board
from recarena.report.writing import write_board, write_tables
from recarena.serving.index import SERVING, Serving
from recarena.store.cache import Cache
from recarena.store.folder import ResultsFolder
from recarena.store.records import Entry, Results, Run, Trial
from recarena.suite.schema import DEFAULT_TRIALS, Tuning
from recarena.text import counted

_MOST_WRITING = 0.05  # the share of a run's time that may go into boards of part of it


@dataclass
class Recorder:
    folder: ResultsFolder
    cache: Cache
    arena: Arena
    heading: Results  # all but the entries
    models: Sequence[Sequence[Study]]  # for each model, its study on each fold
    warn: Callable[[str], None]
    _n_written: int = -1
    _not_before: float = 0

    def write_progress(self) -> None:
        """Rewrite the tables if more models have finished, and the last time is long enough ago."""
        started = time.monotonic()
        if started < self._not_before or len(self._finished()) == self._n_written:
            return
        write_tables(self._record(), self.folder.path, self.warn)
        self._not_before = started + (time.monotonic() - started) / _MOST_WRITING

    def write_all(self) -> Board:
        board = self._record()
        write_board(board, self.folder.path, self.warn)
        return board

    def _finished(self) -> list[Sequence[Study]]:
        return [folds for folds in self.models if all(study.is_done for study in folds)]

    def _record(self) -> Board:
        finished = self._finished()
        entries = [self._entry(folds) for folds in finished]
        results = self.heading.model_copy(update={"entries": entries})
        self.folder.write_records(results, lambda run: self._table(run.key))
        self.cache.write_meta(SERVING, Serving.of(self.arena, [folds[0] for folds in finished]))
        self._n_written = len(finished)
        return Board.of(results, self.folder.path)

    def _table(self, key: str) -> bytes:
        table = self.cache.read(key, "users")
        if table is None:
            raise InputError(f"{self.cache.folder} changed during the run; run it again")
        return table

    def _entry(self, folds: Sequence[Study]) -> Entry:
        planned = folds[0].planned
        suite = self.arena.suite
        entry = Entry(
            label=planned.label,
            model=planned.spec.name,
            status="ok",
            budget=_budget(suite.tuning),
            patience=suite.patience,
            sweep=planned.sweep,
            rerankers=list(planned.rerankers),
            uses_features=planned.spec.uses_features or bool(planned.rerankers),
            versions=planned.code.versions,
        )
        if failure := next((study.failure for study in folds if study.failure), None):
            entry.status = "skipped" if failure.status == "skipped" else "failed"
            entry.reason = failure.reason
            return entry
        for study in folds:
            first_seed = study.outcomes[study.finals[0].key]
            entry.params.append(first_seed.params)
            entry.reads_history = first_seed.reads_history
            for proposal, trial in zip(study.proposals, study.trials, strict=True):
                outcome = study.outcomes[trial.key]
                used = {name: outcome.params.get(name, value) for name, value in proposal.items()}
                entry.trials.append(Trial(fold=study.fold, params=used, fit=outcome.fit))
            for job in study.finals:
                checksum = files.checksum(self._table(job.key))
                fit = study.outcomes[job.key].fit
                entry.runs.append(
                    Run(fold=study.fold, seed=job.seed, key=job.key, checksum=checksum, fit=fit)
                )
        return entry


def _budget(tuning: Tuning) -> str:
    if tuning.trials == 0:
        return "no tuning"
    if tuning.sampler == "grid" and not tuning.trials:
        size = "the whole grid"
    else:
        sampler = "TPE" if tuning.sampler == "tpe" else tuning.sampler
        size = f"up to {counted(tuning.trials or DEFAULT_TRIALS, f'{sampler} trial')}"
    return f"{size}, the defaults first, {'with median' if tuning.prune else 'without'} pruning"
