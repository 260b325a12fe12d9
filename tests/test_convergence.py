"""Training with no set end: when it stops, what marks it, and that it can be repeated."""

import itertools
import math

import numpy as np
import pytest
from helpers import experiment, make, random_rows
from torch import nn

import recarena
from recarena import Context, Model
from recarena.execution.clock import Clock
from recarena.execution.fitting import epochs, fit_with_validation
from recarena.execution.stopping import Budget, Stopping
from recarena.nn.schedules import OpenEnded
from recarena.store.records import read_results
from recarena.testing import planted


class Counter(Model):
    def __init__(self, least_epochs=None, n_epochs=None):
        super().__init__()
        self.least_epochs = least_epochs
        self.n_epochs = n_epochs

    def fit(self, train, context):
        for epoch in itertools.islice(itertools.count(1), self.n_epochs):
            self.epoch = epoch
            yield 0.0

    def score(self, queries, items):
        raise NotImplementedError


def fit_along(curve, model, sign=1, **settings):
    stopping = Stopping(lambda model: curve(model.epoch), sign, 5, 0.005, **settings)
    fit, _ = fit_with_validation(model, None, Context(), stopping, Clock(600), keep_best=False)
    return fit


@pytest.mark.parametrize("pace", [1, 5])
@pytest.mark.parametrize("shape", [lambda x: 1 - math.exp(-x), lambda x: x / (1 + x)])
def test_twice_the_training_of_a_converged_fit_gains_under_one_percent(shape, pace):
    fit = fit_along(lambda epoch: shape(epoch / pace), Counter(least_epochs=2))
    assert fit.ending == "converged"
    assert not fit.is_cut_short
    assert shape(2 * len(fit.curve) / pace) < 1.01 * fit.score


def test_a_falling_error_converges_too():
    fit = fit_along(lambda epoch: max(1, 2 - epoch / 10), Counter(least_epochs=2), sign=-1)
    assert (fit.best_epoch, len(fit.curve)) == (10, 15)


def test_a_flat_start_is_not_taken_for_convergence_within_the_least_epochs():
    fit = fit_along(lambda epoch: 0.1 if epoch < 10 else 0.5, Counter(least_epochs=12))
    assert fit.score == 0.5


def test_a_budget_of_epochs_stops_a_fit_and_marks_it():
    fit = fit_along(lambda epoch: epoch, Counter(least_epochs=12), budget=Budget(epochs=3))
    assert len(fit.curve) == 3
    assert fit.is_cut_short


def test_a_budget_of_seconds_starts_no_epoch_that_would_pass_it():
    budget = Budget(core_seconds=10)
    assert not budget.is_spent(n_epochs=2, core_seconds=6)
    assert budget.is_spent(n_epochs=3, core_seconds=9)


@pytest.mark.parametrize(("peak", "ending"), [(4, "last epoch"), (6, "budget")])
def test_a_set_length_is_marked_only_if_the_score_was_still_rising(peak, ending):
    assert fit_along(lambda epoch: min(epoch, peak), Counter(n_epochs=6)).ending == ending


def test_a_paused_network_holds_the_average_and_then_trains_on_from_its_own_weights():
    network = nn.Linear(1, 1, bias=False)
    schedule = OpenEnded(network, least_epochs=1, warmup=0)
    for step in range(12):
        nn.init.constant_(network.weight, step)
        schedule.after_step()
    schedule.pause()
    # Steps 0, 4 and 8 are sampled, and weigh as 1 x 2 x 3, 2 x 3 x 4 and 3 x 4 x 5.
    assert network.weight.item() == pytest.approx(np.average([0, 4, 8], weights=[6, 24, 60]))
    schedule.resume()
    assert network.weight.item() == 11


def test_a_network_has_a_set_length_unless_its_caller_will_stop_it():
    train = experiment(random_rows()).folds[0].tuning.known
    model = make("bpr", hidden_size=2, batch_size=10_000)
    assert len(list(epochs(model, train, Context()))) == 48
    endless = epochs(model, train, Context(stops_fit=True))
    assert len(list(itertools.islice(endless, 100))) == 100
    assert (model.params.epochs, model.least_epochs) == (None, 48)
    endless.close()


def test_the_records_of_a_converged_fit_repeat_it_exactly(tmp_path):
    def run(name, **entry):
        rows = planted().ratings
        board = recarena.run(
            rows, models=[{"model": "bpr", **entry}], out=tmp_path / name, quiet=True
        )
        return board["ndcg@10"][0], read_results(tmp_path / name).entries[0]

    figure, entry = run(
        "first", params={"batch_size": 4096, "hidden_size": 8, "learning_rate": 0.1}
    )
    fit = entry.runs[0].fit
    assert fit.ending == "converged"
    again, repeated = run("again", params=entry.params[0], most_epochs=fit.best_epoch)
    assert again == figure
    assert len(repeated.runs[0].fit.curve) == fit.best_epoch


@pytest.mark.parametrize(("n_users", "dropout"), [(10, 0.5), (66, 0.301), (400, 0.1)])
def test_defaults_follow_the_rows_for_each_item_unless_they_are_given(n_users, dropout):
    # Each user trains on 10 of the 12 items, so 66 users give each item 55 rows.
    train = experiment(random_rows(n_users, n_items=12, length=12)).folds[0].tuning.known
    model = make("sasrec", weight_decay=0.05)
    model.prepare(train, Context())
    assert (model.params.dropout, model.params.weight_decay) == (dropout, 0.05)
