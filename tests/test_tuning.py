import time
from itertools import product

import numpy as np
import pytest
from helpers import board, random_rows, without_costs, write_suite
from pandas.testing import assert_frame_equal

import recarena
from recarena import Model
from recarena.store.records import Epoch, Fit, read_results
from recarena.tuning.pruning import Pruning
from recarena.tuning.search import Search
from recarena.tuning.seconds import Ledger
from recarena.tuning.settings import Tuning
from recarena.tuning.space import SPACE


def fit_scoring(score):
    return Fit(curve=[Epoch(loss=0, score=score, seconds=0)], best_epoch=1)


def explore(space, score=lambda params: 0, sign=1, **tuning):
    """The proposals after the defaults, which lie outside the space."""
    search = Search(SPACE.validate_python(space), {}, Tuning(**tuning), sign)
    search.propose()
    tried = []
    while len(tried) < search.most_trials and (params := search.propose()):
        tried.append(params)
        search.tell(params, fit_scoring(score(params)))
    return tried


def test_a_grid_at_the_limit_is_accepted():
    axis = {"low": 1, "high": 100, "step": 1}
    assert len(explore({"a": axis, "b": axis}, sampler="grid")) == 10_000


def test_a_long_search_remembers_its_best_trials_and_a_bounded_number():
    search = Search(SPACE.validate_python({"x": {"low": 0, "high": 999}}), {}, Tuning(), sign=-1)
    for x in range(1000):
        search.tell({"x": x}, fit_scoring(x))
    assert [trial.value for trial in search._results] == [*range(50), *range(950, 1000)]


@pytest.mark.parametrize("sign", [1, -1])
def test_tpe_closes_in_where_random_search_does_not(sign):
    def error(params):
        return abs(params["x"] - 0.3)

    def late_error(sampler):
        space = {"x": {"low": 0.0, "high": 1.0}}
        tried = explore(space, lambda p: -sign * error(p), sign, trials=30, sampler=sampler)
        return np.median([error(params) for params in tried[15:]])

    assert late_error("tpe") < 0.7 * late_error("random")


def test_a_grid_visits_every_point_once():
    space = {
        "layers": [[8], [8, 4]],
        "n": {"low": 1, "high": 5, "step": 2},
        "rate": {"low": 0.01, "high": 1.0, "log": True},
    }
    tried = [(p["layers"], p["n"], p["rate"]) for p in explore(space, sampler="grid")]
    assert sorted(tried) == list(product([[8], [8, 4]], [1, 3, 5], [0.01, 0.1, 1.0]))


def test_a_small_space_is_not_tried_twice():
    assert sorted(params["n"] for params in explore({"n": [1, 2, 3]}, trials=10)) == [1, 2, 3]


def trials(folder):
    return read_results(folder).entries[0].trials


def outcomes(folder):
    return [(trial.params, trial.fit.status, trial.fit.score) for trial in trials(folder)]


def test_three_trials_and_three_more_are_six_whatever_the_workers(cli, tmp_path, fits):
    suite = write_suite(tmp_path, models=["stepper"], tuning={"trials": 6}, seeds=[5, 6])
    whole = tmp_path / "whole"
    assert cli("run", suite, "--out", whole, "--workers", 2).status == 0
    tried = [trial.params["x"] for trial in trials(whole)]
    best = max(trials(whole), key=lambda trial: trial.fit.score).params["x"]
    assert tried[0] == 0.9  # the default
    assert fits() == sorted([(x, 0) for x in tried] + [(best, 5), (best, 6)])

    halves = tmp_path / "halves"
    cli("run", suite, "--out", halves, "--trials", 3, "--workers", 1)
    fits()
    cli("run", suite, "--out", halves, "--workers", 1)
    assert [x for x, seed in fits() if seed == 0] == sorted(tried[3:])
    assert outcomes(halves) == outcomes(whole)
    assert_frame_equal(without_costs(board(halves)), without_costs(board(whole)))


def test_one_trial_that_raises_leaves_the_other_four(cli, tmp_path):
    models = [{"model": "stepper", "search": {"x": [0.1, -1, 0.3, 0.5]}}]
    suite = write_suite(tmp_path, models=models, tuning={"sampler": "grid", "prune": False})
    out = tmp_path / "out"
    assert cli("run", suite, "--out", out, "--workers", 1).status == 0
    assert sorted(trial.fit.status for trial in trials(out)) == ["failed", "ok", "ok", "ok", "ok"]
    text = (out / "leaderboard.md").read_text("utf-8")
    assert "1 trial failed: ValueError: x is negative" in text


def test_the_best_trials_model_is_tested_as_it_is_unless_its_pickle_spoils_it(cli, tmp_path, fits):
    tuned = {"model": "stepper", "name": "tuned", "search": {"x": [0.3]}}
    spoiled = tuned | {"name": "spoiled", "params": {"forgets": True}}
    untuned = {"model": "stepper", "name": "untuned", "params": {"x": 0.3}, "search": {}}
    suite = write_suite(tmp_path, models=[tuned, spoiled, untuned], tuning=2, seeds=[0, 1])
    out = tmp_path / "out"

    cli("run", suite, "--out", out, "--only", "tuned", "--workers", 1)
    assert fits() == [(0.3, 0), (0.3, 1), (0.9, 0)]
    assert len(list(out.glob("store/*.model"))) == 2  # the best trial's, and the one that serves

    cli("run", suite, "--out", out, "--only", "spoiled", "--workers", 1)
    assert fits() == [(0.3, 0), (0.3, 0), (0.3, 1), (0.9, 0)]

    cli("run", suite, "--out", out, "--workers", 1)
    figures = board(out)[["hr@10", "ndcg@10"]].to_dict("index")
    assert figures["tuned"] == figures["untuned"]
    assert figures["spoiled"] == figures["untuned"]


def test_a_portfolio_follows_the_defaults_and_repeats_nothing():
    space = SPACE.validate_python({"x": [1, 2, 3], "y": [1, 2]})
    search = Search(space, {"x": 1, "y": 1}, Tuning(), 1, portfolio=[{"x": 1}, {"x": 3}])
    assert [search.propose(), search.propose()] == [{}, {"x": 3}]
    assert len(list(iter(search.propose, None))) == 4


def test_a_trial_is_charged_its_allowance_until_its_cost_is_known():
    assert Ledger(90).grant() == 45
    assert not Ledger(90, [30]).can_grant()
    assert Ledger(90, [30, 30, 30], [10]).grant() == 20
    assert not Ledger(90, [30, 30, 30], [10, 30, 45]).can_grant()


def test_a_first_trial_that_ends_just_past_its_half_still_gets_a_challenger():
    assert Ledger(80, [40], [40.5]).can_grant()
    assert not Ledger(80, [40], [60]).can_grant()


@pytest.mark.parametrize(("level", "n_epochs"), [(0.1, 2), (0.9, 18)])
def test_halving_gives_a_long_run_only_to_what_does_well_in_a_short_one(level, n_epochs):
    should_prune = Pruning(((0.5,) * 18, (0.3,) * 2), is_halving=True).judge(sign=1)
    fit = Fit()
    while len(fit.curve) < 18:
        fit.curve.append(Epoch(loss=0, score=level, seconds=0))
        if should_prune(fit):
            break
    assert len(fit.curve) == n_epochs


class Spender(Model):
    """Each epoch takes `cost` core-seconds, and there is no last one."""

    class Params(Model.Params):
        cost: float
        x: float = 0.5

    search = {"x": {"low": 0.0, "high": 1.0}}
    portfolio = [{"x": 0.25, "cost": 9}]
    least_epochs = 1000

    def fit(self, train, context):
        while True:
            end = time.process_time() + self.params.cost
            while time.process_time() < end:
                pass
            yield 0.0

    def score(self, queries, items):
        return items * self.params.x


def test_seconds_buy_a_cheap_model_more_trials_and_the_search_resumes(tmp_path):
    models = [
        {"model": Spender, "name": "cheap", "params": {"cost": 0.01}, "most_epochs": 2},
        {"model": Spender, "name": "dear", "params": {"cost": 0.2}},
    ]

    def run():
        tuning = {"seconds": 1.6, "trials": 12, "prune": False}
        recarena.run(random_rows(), models=models, tuning=tuning, seeds=2, out=tmp_path, quiet=True)
        return read_results(tmp_path).entries

    cheap, dear = run()
    assert len(cheap.trials) > len(dear.trials) >= 2
    assert [trial.params for trial in dear.trials[:2]] == [{"x": 0.5}, {"x": 0.25}]
    # No trial starts an epoch past its half of the seconds, and the seeds get as many epochs.
    n_epochs = len(dear.trials[0].fit.curve)
    assert n_epochs <= 3
    assert [len(each.fit.curve) for each in dear.runs] == [n_epochs] * 2
    assert "dear (cut short)" in (tmp_path / "leaderboard.md").read_text()
    assert run() == [cheap, dear]
