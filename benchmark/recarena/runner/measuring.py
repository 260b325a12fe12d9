"""From a final job's cached lists to its results for each user. This needs no model."""

import pickle
from dataclasses import dataclass

import numpy as np

from recarena.api.arrays import Array
from recarena.api.cases import Cases
from recarena.errors import InputError, blaming
from recarena.evaluation.metrics import measure_users
from recarena.execution.jobs import FinalJob
from recarena.execution.predicting import AllPredictions
from recarena.execution.study import Study
from recarena.protocol.experiment import Experiment
from recarena.protocol.folds import Fold
from recarena.store.cache import Cache
from recarena.store.fingerprints import keys
from recarena.store.tables import Column, UserResults
from recarena.suite.plan import Plan


@dataclass(frozen=True)
class Measurer:
    plan: Plan
    experiment: Experiment
    cache: Cache

    def table(self, study: Study, job: FinalJob) -> tuple[str, bytes]:
        """The key and the content of a finished job's Parquet file."""
        checksum = study.outcomes[job.key].lists_checksum
        key = keys.table(job.key, checksum, self.plan.metric_keys, self.experiment.has_cold_users)
        table = self.cache.read(key, "table")
        if table is None:
            table = self._measure(self._lists(job), self.experiment.folds[study.fold]).to_parquet()
            self.cache.write(key, "table", table)
        return key, table

    def _lists(self, job: FinalJob) -> AllPredictions:
        content = self.cache.read(job.key, "lists")
        if content is None:
            raise InputError(f"{self.cache.folder} changed during the run; run it again")
        lists: AllPredictions = pickle.loads(content)
        return lists

    def _measure(self, all_predictions: AllPredictions, fold: Fold) -> UserResults:
        """Cases that are shown apart are measured apart, so a user may have two entries."""
        is_apart = (fold.testing.cases.seen.lengths == 0) & self.experiment.has_cold_users
        groups = [np.flatnonzero(mask) for mask in (~is_apart, is_apart) if mask.any()]
        return UserResults.joined([self._of_cases(all_predictions, fold, rows) for rows in groups])

    def _of_cases(self, all_predictions: AllPredictions, fold: Fold, rows: Array) -> UserResults:
        protocol = self.plan.protocol
        cases = fold.testing.cases.take(rows)
        train = fold.fitted_on(protocol.refit).known
        metrics = {}
        for (reranker, candidate_set), predictions in all_predictions.items():
            with blaming("a metric"):
                results = measure_users(
                    protocol.task, protocol.metrics, predictions.take(rows), cases, train
                )
            for name, values in results.items():
                metrics[Column(name, candidate_set, reranker)] = values
        groups = _kinds_of_user(cases, fold.tuning.known.item_counts)
        return UserResults(np.unique(cases.users), groups, metrics)


def _kinds_of_user(cases: Cases, item_counts: Array) -> dict[str, Array]:
    """Each user's first history's length and targets' mean popularity, in binary digits."""
    _, first_cases, owners = np.unique(cases.users, return_index=True, return_inverse=True)
    case_numbers, targets = cases.targets.flat()
    target_owners = owners[case_numbers]
    popularity = np.bincount(target_owners, item_counts[targets])
    counts = {
        "history": cases.seen.lengths[first_cases],
        "popularity": popularity // np.bincount(target_owners),
    }
    return {name: np.frexp(count)[1] for name, count in counts.items()}
