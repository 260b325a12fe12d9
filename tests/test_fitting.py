import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import arena, histories, random_rows

from recarena import Context, Model
from recarena.records import Fit, UserResults
from recarena.running.fitting import fit_with_validation
from recarena.running.inspection import Recipe
from recarena.running.jobs import Job, Outcome, Rules, run_job
from recarena.running.saving import thaw

RULES = Rules("ranking", ("full",), ("hr@1",), "hr@1", 3.5, patience=10, refit=False)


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


def final(data, recipe, rules=RULES, rivals=(), trial=None):
    fold = data.folds[0]
    job = Job(
        "key",
        "seed 0",
        recipe,
        0,
        rules,
        ("tuning", "testing"),
        rivals,
        keeps_model=True,
        trial=trial,
    )
    return run_job(job, Context(), [fold.tuning, fold.testing], lambda fit: None)


def scripted(order):
    data = arena(histories(ann="a b v t", bob="x y"))
    return data, Recipe(Scripted, {"favourites": data.dataset.item_ids.find(list(order)).tolist()})


def test_the_epoch_that_peaks_on_validation_is_tested_not_the_one_that_peaks_on_the_test(tmp_path):
    outcome = final(*scripted("xvyxt"))
    (tmp_path / "users").write_bytes(outcome.users)
    assert (outcome.fit.best_epoch, len(outcome.fit.curve)) == (2, 5)
    assert UserResults.read(tmp_path / "users").metrics["", "full", "hr@1"].total.tolist() == [0]


def test_training_stops_when_patience_runs_out():
    assert len(final(*scripted("xvyxtxy"), replace(RULES, patience=2)).fit.curve) == 4


def test_a_trial_below_the_median_is_pruned_but_not_at_its_first_epoch():
    fit = final(*scripted("xxxxxx"), rivals=((1.0,) * 6,)).fit
    assert (fit.status, len(fit.curve)) == ("pruned", 3)
    assert final(*scripted("xvxxxx"), rivals=((0.5,) * 6,)).fit.status == "ok"


def test_refit_trains_on_validation_rows_too_for_the_best_number_of_epochs():
    data, recipe = scripted("xvyxt")
    model = thaw(final(data, recipe, replace(RULES, refit=True)).model, data.folds[0].testing.known)
    assert (model.n_rows, model.epochs) == (5, 2)


@pytest.mark.parametrize(("status", "epochs"), [("ok", 3), ("pruned", 2)])
def test_refit_takes_its_epochs_from_a_whole_trial_with_the_same_seed(status, epochs):
    data, recipe = scripted("xvyxt")
    trial = Outcome(Fit(status=status, best_epoch=3))
    outcome = final(data, recipe, replace(RULES, refit=True), trial=trial)
    assert (outcome.fit.status, thaw(outcome.model, data.folds[0].testing.known).epochs) == (
        "ok",
        epochs,
    )


def test_the_clock_stops_during_validation(monkeypatch):
    data, recipe = scripted("xvy")
    now = [0.0]
    monkeypatch.setattr("recarena.running.fitting.perf_counter", lambda: now[0])

    def validate(model):
        now[0] += 100
        return time.time()

    train = data.folds[0].tuning.known
    settings = {"sign": 1, "patience": 9, "is_hopeless": lambda fit: False, "keep": False}
    assert (
        fit_with_validation(recipe.make(), train, Context(), validate=validate, **settings)[
            0
        ].fit_seconds
        == 0
    )


@pytest.mark.parametrize("candidates", ["uniform10", "popular10", "full"])
def test_swapping_the_test_targets_changes_no_curve_and_no_weight(candidates):
    rows = random_rows(n_items=30).assign(time=lambda table: np.arange(len(table)))
    swapped = rows.copy()
    for _, own in rows.groupby("user"):
        swapped.loc[own.index[-1], ["item", "rating"]] = (
            min(set(rows["item"]) - set(own["item"])),
            1,
        )
    rules = replace(RULES, candidates=(candidates,), main_metric="ndcg@10")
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
