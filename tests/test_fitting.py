import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import arena, histories, random_rows

from recarena import Context, Model
from recarena.execution.clock import Clock
from recarena.execution.fitting import EarlyStopping, fit_with_validation
from recarena.execution.jobs import FinalJob, Outcome, TrialJob, Validation
from recarena.store.pickles import thaw
from recarena.store.records import Fit, UserResults
from recarena.suite.inspection import Recipe

RULES = Validation("ranking", "full", "hr@1", 3.5, patience=10, exclude_seen=True)
JOB = {
    "key": "",
    "label": "",
    "seed": 0,
    "tuning_stage": "",
    "time_limit": 600,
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
        candidates=(rules.candidates,),
        metrics=("hr@1",),
        trial=trial,
    )
    return job.run(Context(), [data.folds[0].tuning, data.folds[0].testing], Clock(600))


def trial_after(curve, data, recipe):
    job = TrialJob(**JOB, model=recipe, validation=RULES, number=1, earlier_curves=(curve,))
    return job.run(Context(), [data.folds[0].tuning], Clock(600)).fit


def scripted(order):
    data = arena(histories(ann="a b v t", bob="x y"))
    return data, Recipe(Scripted, {"favourites": data.dataset.item_ids.find(list(order)).tolist()})


def test_the_epoch_that_peaks_on_validation_is_tested_not_the_one_that_peaks_on_the_test():
    outcome = final(*scripted("xvyxt"))
    assert (outcome.fit.best_epoch, len(outcome.fit.curve)) == (2, 5)
    assert UserResults.from_parquet(outcome.users).metrics["", "full", "hr@1"].total.tolist() == [0]


def test_training_stops_when_patience_runs_out():
    assert len(final(*scripted("xvyxtxy"), replace(RULES, patience=2)).fit.curve) == 4


def test_a_trial_below_the_median_is_pruned_but_not_at_its_first_epoch():
    fit = trial_after((1.0,) * 6, *scripted("xxxxxx"))
    assert (fit.status, len(fit.curve)) == ("pruned", 3)
    assert trial_after((0.5,) * 6, *scripted("xvxxxx")).status == "ok"


def test_refit_trains_on_validation_rows_too_for_the_best_number_of_epochs():
    data, recipe = scripted("xvyxt")
    model = thaw(final(data, recipe, refit=True).model, data.folds[0].testing.known)
    assert (model.n_rows, model.epochs) == (5, 2)


@pytest.mark.parametrize(("status", "epochs"), [("ok", 3), ("pruned", 2)])
def test_refit_takes_its_epochs_from_a_whole_trial_with_the_same_seed(status, epochs):
    data, recipe = scripted("xvyxt")
    trial = Outcome(Fit(status=status, best_epoch=3))
    outcome = final(data, recipe, refit=True, trial=trial)
    assert (outcome.fit.status, thaw(outcome.model, data.folds[0].testing.known).epochs) == (
        "ok",
        epochs,
    )


def test_the_clock_stops_during_validation(monkeypatch):
    data, recipe = scripted("xvy")
    now = [0.0]
    monkeypatch.setattr("recarena.execution.fitting.perf_counter", lambda: now[0])

    def validate(model):
        now[0] += 100
        return time.time()

    train = data.folds[0].tuning.known
    stopping = EarlyStopping(validate, sign=1, patience=9)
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
    rules = replace(RULES, candidates=candidates, metric="ndcg@10")
    recipe = Recipe(
        "recarena_plugins.recbole.sasrec:SASRec", {"epochs": 2, "hidden_size": 8, "batch_size": 300}
    )
    arenas = [arena(table, candidates=candidates) for table in (rows, swapped)]
    outcomes = [final(data, recipe, rules) for data in arenas]
    weights = [
        thaw(outcome.model, arenas[0].folds[0].tuning.known).item_vectors() for outcome in outcomes
    ]
    assert arenas[0].stages[0][0] == arenas[1].stages[0][0]  # all that a trial is given
    assert arenas[0].stages[0][1] != arenas[1].stages[0][1]
    assert [[(e.loss, e.score) for e in outcome.fit.curve] for outcome in outcomes[1:]] == [
        [(e.loss, e.score) for e in outcomes[0].fit.curve]
    ]
    assert np.array_equal(*weights)
