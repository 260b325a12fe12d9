"""Turning finished studies into records and a board, as a run goes on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from recarena import files
from recarena.execution.study import Study
from recarena.protocol.experiment import Experiment
from recarena.report.board import Board
from recarena.report.writing import write_board, write_tables
from recarena.runner.measuring import Measurer
from recarena.serving.index import SERVING, Served, Serving
from recarena.store.fingerprints.data import DataKeys
from recarena.store.folder import ResultsFolder
from recarena.store.records import Entry, ProtocolRecord, Results, Run, Trial

_MOST_WRITING = 0.05  # the share of a run's time that may go into boards of part of it
Folds = Sequence[Study]  # one model's study on each fold


def protocol_record(experiment: Experiment, data_keys: DataKeys) -> ProtocolRecord:
    protocol = experiment.protocol
    return ProtocolRecord(
        dataset=experiment.dataset.name,
        sizes=experiment.sizes,
        task=protocol.task.name,
        description=experiment.describe(),
        candidates=list(protocol.candidate_names),
        metrics=[metric.name for metric in protocol.metrics],
        metric_info={metric.name: metric.info for metric in protocol.metrics},
        main_metric=protocol.main_metric.name,
        identity=data_keys.identity,
    )


@dataclass
class Recorder:
    folder: ResultsFolder
    measurer: Measurer
    data_keys: DataKeys
    heading: Results  # all but the entries
    models: Sequence[Folds]
    warn: Callable[[str], None]
    _n_written: int = -1
    _not_before: float = 0
    _tables: dict[str, bytes] = field(default_factory=dict)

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

    def _finished(self) -> list[Folds]:
        return [folds for folds in self.models if all(study.is_done for study in folds)]

    def _record(self) -> Board:
        finished = self._finished()
        entries = [self._entry(folds) for folds in finished]
        results = self.heading.model_copy(update={"entries": entries})
        self.folder.write_records(results, self._tables)
        self.measurer.cache.write_meta(SERVING, self._serving(finished))
        self._n_written = len(finished)
        return Board.of(results, self.folder.path)

    def _entry(self, folds: Folds) -> Entry:
        planned = folds[0].planned
        suite = self.measurer.plan.suite
        entry = Entry(
            label=planned.label,
            model=planned.spec.name,
            status="ok",
            budget=suite.tuning.describe(),
            patience=suite.patience,
            sweep=planned.sweep,
            rerankers=list(planned.rerankers),
            uses_features=planned.spec.uses_features or bool(planned.rerankers),
            versions=planned.key.code.versions,
        )
        if failure := next((study.failure for study in folds if study.failure), None):
            entry.status = "skipped" if failure.status == "skipped" else "failed"
            entry.reason = failure.reason
            return entry
        for study in folds:
            first_seed = study.outcomes[study.finals[0].key]
            entry.params.append(first_seed.params)
            entry.reads_history = first_seed.reads_history
            entry.trials += _trials(study)
            entry.runs += self._runs(study)
        return entry

    def _runs(self, study: Study) -> list[Run]:
        runs = []
        for job in study.finals:
            key, table = self.measurer.table(study, job)
            self._tables[key] = table
            fit = study.outcomes[job.key].fit
            checksum = files.checksum(table)
            runs.append(Run(fold=study.fold, seed=job.seed, key=key, checksum=checksum, fit=fit))
        return runs

    def _serving(self, finished: Sequence[Folds]) -> Serving:
        protocol = self.measurer.plan.protocol
        first_fold = self.data_keys.folds[0]
        models = {}
        for study in (folds[0] for folds in finished if not folds[0].failure):
            planned = study.planned
            models[planned.label] = Served(
                key=study.finals[0].key,
                model=planned.spec.name,
                new_users=planned.spec.new_users,
                rerankers={
                    name: (str(recipe.target), dict(recipe.params))
                    for name, recipe in planned.rerankers.items()
                },
            )
        return Serving(
            task=protocol.task.name,
            liked=protocol.task.liked,
            exclude_seen=self.measurer.experiment.recommends_only_unseen,
            dataset=self.data_keys.dataset,
            stage=first_fold.testing if protocol.refit else first_fold.tuning,
            models=models,
        )


def _trials(study: Study) -> list[Trial]:
    return [
        Trial(fold=study.fold, params=study.searched(job.number), fit=study.outcomes[job.key].fit)
        for job in study.trials
    ]
