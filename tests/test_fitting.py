import pickle
import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import REGISTRY, experiment, histories, random_rows, stage_keys

from recarena import Context, Model
from recarena.execution.clock import Clock
from recarena.execution.fitting import fit_with_validation
from recarena.execution.jobs import FinalJob, TrialJob, Validation
from recarena.execution.outcomes import Outcome
from recarena.execution.predicting import TestPlan
from recarena.execution.stopping import Budget, Stopping
from recarena.protocol.tasks import Ranking
from recarena.recipes import Recipe
from recarena.store.pickles import thaw
from recarena.store.records import Fit
from recarena.suite.choices import named_metric
from recarena.tuning.pruning import Pruning

TASK = Ranking(liked=3.5)
RULES = Validation(TASK, "full", named_metric("hr@1", TASK, REGISTRY), patience=10)
JOB = {
    "key": "",
    "label": "",
    "seed": 0,
    "tuning_stage": "",
    "time_limit": 600,
    "budget": Budget(),
    "keeps_model": True,
}


class Scripted(Model):
    """After epoch n it ranks `favourites[n]` first."""

    class Params(Model.Params):
        favourites: tuple[int, ...]

    def fit(self, train, context):
        self.scores, self.n_rows, self.epochs = np.zeros(train.n_items), len(train), 0
        for item in self.params.favourites:
            self.scores[:] = np.arange(train.n_items) == item
            self.epochs += 1
            yield 0.0

    def score(self, queries, items):
        return self.scores[items]


def final(data, recipe, rules=RULES, refit=False, trial=None):
    job = FinalJob(
        **JOB,
        model=recipe,
        validation=rules,
        testing_stage="",
        refit=refit,
        test=TestPlan(TASK, (rules.candidate_set,), depth=1, with_ratings=False),
        trial=trial,
    )
    return job.run(Context(), [data.folds[0].tuning, data.folds[0].testing], Clock(600))


def trial_after(curve, data, recipe):
    job = TrialJob(**JOB, model=recipe, validation=RULES, number=1, pruning=Pruning((curve,)))
    return job.run(Context(), [data.folds[0].tuning], Clock(600)).fit


def scripted(order):
    data = experiment(histories(ann="a b v t", bob="x y"))
    return data, Recipe(Scripted, {"favourites": data.dataset.item_ids.find(list(order)).tolist()})


def test_the_epoch_that_peaks_on_validation_is_tested_not_the_one_that_peaks_on_the_test():
    data, recipe = scripted("xvyxt")
    outcome = final(data, recipe)
    assert outcome.fit.best_epoch == 2
    assert len(outcome.fit.curve) == 5
    (top_item,) = pickle.loads(outcome.lists)["", "full"].items[0]
    assert data.dataset.item_ids.names[top_item] != "t"


def test_training_stops_when_patience_runs_out():
    assert len(final(*scripted("xvyxtxy"), replace(RULES, patience=2)).fit.curve) == 4


def test_a_trial_below_the_median_is_pruned_but_not_at_its_first_epoch():
    fit = trial_after((1.0,) * 6, *scripted("xxxxxx"))
    assert fit.status == "pruned"
    assert len(fit.curve) == 3
    assert trial_after((0.5,) * 6, *scripted("xvxxxx")).status == "ok"


def test_refit_trains_on_validation_rows_too_for_the_best_number_of_epochs():
    data, recipe = scripted("xvyxt")
    model = thaw(final(data, recipe, refit=True).model, data.folds[0].testing.known)
    assert model.n_rows == 5
    assert model.epochs == 2


@pytest.mark.parametrize(("status", "epochs"), [("ok", 3), ("pruned", 2)])
def test_refit_takes_its_epochs_from_a_whole_trial_with_the_same_seed(status, epochs):
    data, recipe = scripted("xvyxt")
    trial = Outcome(Fit(status=status, best_epoch=3))
    outcome = final(data, recipe, refit=True, trial=trial)
    assert outcome.fit.status == "ok"
    assert thaw(outcome.model, data.folds[0].testing.known).epochs == epochs


def test_the_clock_stops_during_validation(monkeypatch):
    data, recipe = scripted("xvy")
    now = [0.0]
    monkeypatch.setattr("recarena.execution.fitting.perf_counter", lambda: now[0])

    def validate(model):
        now[0] += 100
        return time.time()

    train = data.folds[0].tuning.known
    stopping = Stopping(validate, sign=1, patience=9)
    fit, _ = fit_with_validation(recipe.make(), train, Context(), stopping, Clock(600), False)
    assert fit.fit_seconds == 0


@pytest.mark.parametrize("candidates", ["uniform10", "popular10", "full"])
def test_swapping_the_test_targets_changes_no_curve_and_no_weight(candidates):
    rows = random_rows(n_items=30).assign(time=lambda table: np.arange(len(table)))
    swapped = rows.copy()
    for _, own in rows.groupby("user"):
        swapped.loc[own.index[-1], ["item", "rating"]] = (
            min(set(rows["item"]) - set(own["item"])),
            1,
        )
    rules = replace(RULES, candidate_set=candidates, metric=named_metric("ndcg@10", TASK, REGISTRY))
    recipe = Recipe(
        "recarena_plugins.recbole.sasrec:SASRec", {"epochs": 2, "hidden_size": 8, "batch_size": 300}
    )
    experiments = [experiment(table, candidates=candidates) for table in (rows, swapped)]
    outcomes = [final(data, recipe, rules) for data in experiments]
    weights = [
        thaw(outcome.model, experiments[0].folds[0].tuning.known).item_vectors()
        for outcome in outcomes
    ]
    assert (
        stage_keys(experiments[0])[0].tuning == stage_keys(experiments[1])[0].tuning
    )  # all that a trial is given
    assert stage_keys(experiments[0])[0].testing != stage_keys(experiments[1])[0].testing
    assert [[(e.loss, e.score) for e in outcome.fit.curve] for outcome in outcomes[1:]] == [
        [(e.loss, e.score) for e in outcomes[0].fit.curve]
    ]
    assert np.array_equal(*weights)
