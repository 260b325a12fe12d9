import json

import numpy as np
import pytest
from helpers import board, without_costs, write_suite
from pandas.testing import assert_frame_equal

from recarena.store.records import Epoch, Fit, read_results
from recarena.tuning.search import Search
from recarena.tuning.settings import Tuning
from recarena.tuning.space import SPACE


def explore(space, score=lambda params: 0, sign=1, **tuning):
    """The proposals after the defaults, which lie outside the space."""
    search = Search(SPACE.validate_python(space), {}, Tuning(**tuning), sign)
    search.propose()
    tried = []
    while len(tried) < search.budget and (params := search.propose()):
        tried.append(params)
        search.tell(
            params, Fit(curve=[Epoch(loss=0, score=score(params), seconds=0)], best_epoch=1)
        )
    return tried


def test_a_grid_at_the_limit_is_accepted():
    axis = {"low": 1, "high": 100, "step": 1}
    assert len(explore({"a": axis, "b": axis}, sampler="grid")) == 10_000


def test_a_long_search_remembers_its_best_trials_and_a_bounded_number():
    search = Search(SPACE.validate_python({"x": {"low": 0, "high": 999}}), {}, Tuning(), sign=-1)
    for x in range(1000):
        search.tell({"x": x}, Fit(curve=[Epoch(loss=0, score=x, seconds=0)], best_epoch=1))
    assert [trial.value for trial in search._results] == [*range(50), *range(950, 1000)]


@pytest.mark.parametrize("sign", [1, -1])
def test_tpe_closes_in_where_random_search_does_not(sign):
    def late_error(sampler):
        tried = explore(
            {"x": {"low": 0.0, "high": 1.0}},
            lambda p: -sign * abs(p["x"] - 0.3),
            sign,
            trials=30,
            sampler=sampler,
        )
        return np.median([abs(params["x"] - 0.3) for params in tried[15:]])

    assert late_error("tpe") < 0.7 * late_error("random")


def test_a_grid_visits_every_point_once():
    space = {
        "layers": [[8], [8, 4]],
        "n": {"low": 1, "high": 5, "step": 2},
        "rate": {"low": 0.01, "high": 1.0, "log": True},
    }
    expected = [
        {"layers": a, "n": b, "rate": c}
        for a in ([8], [8, 4])
        for b in (1, 3, 5)
        for c in (0.01, 0.1, 1.0)
    ]
    assert sorted(explore(space, sampler="grid"), key=json.dumps) == sorted(
        expected, key=json.dumps
    )


def test_a_small_space_is_not_tried_twice():
    assert sorted(params["n"] for params in explore({"n": [1, 2, 3]}, trials=10)) == [1, 2, 3]


def trials(folder):
    return [
        (trial.params, trial.fit.status, trial.fit.score)
        for trial in read_results(folder).entries[0].trials
    ]


def test_three_trials_and_three_more_are_six_whatever_the_workers(cli, tmp_path, fits):
    suite = write_suite(tmp_path, models=["stepper"], tuning={"trials": 6}, seeds=[5, 6])
    assert cli("run", suite, "--out", "whole", "--workers", 2).status == 0
    whole, done = trials(tmp_path / "whole"), fits()
    best = max(whole, key=lambda trial: trial[2])[0]["x"]
    assert whole[0][0] == {"x": 0.9}
    assert done == sorted([(params["x"], 0) for params, *_ in whole] + [(best, 5), (best, 6)])

    cli("run", suite, "--out", "halves", "--trials", 3, "--workers", 1)
    fits()
    cli("run", suite, "--out", "halves", "--workers", 1)
    assert [x for x, seed in fits() if seed == 0] == sorted(params["x"] for params, *_ in whole[3:])
    assert trials(tmp_path / "halves") == whole
    assert_frame_equal(
        without_costs(board(tmp_path / "halves")), without_costs(board(tmp_path / "whole"))
    )


def test_one_trial_that_raises_leaves_the_other_four(cli, tmp_path):
    models = [{"model": "stepper", "search": {"x": [0.1, -1, 0.3, 0.5]}}]
    assert (
        cli(
            "run",
            write_suite(tmp_path, models=models, tuning={"sampler": "grid", "prune": False}),
            "--out",
            "out",
        ).status
        == 0
    )
    assert sorted(status for _, status, _ in trials(tmp_path / "out")) == [
        "failed",
        "ok",
        "ok",
        "ok",
        "ok",
    ]
    assert (
        "1 trial failed: ValueError: x is negative" in (tmp_path / "out/leaderboard.md").read_text()
    )


def test_the_best_trials_model_is_tested_without_training_again_unless_its_pickle_spoils_it(
    cli, tmp_path, fits
):
    def run(out, trials, **params):
        models = [
            {"model": "stepper", "params": params, "search": {} if "x" in params else {"x": [0.3]}}
        ]
        cli(
            "run",
            write_suite(tmp_path, models=models, tuning={"trials": trials}, seeds=[0, 1]),
            "--out",
            out,
        )
        return fits(), board(tmp_path / out)[["hr@10", "ndcg@10"]].to_dict()

    _, figures = run("untuned", 0, x=0.3)
    assert run("whole", 2) == ([(0.3, 0), (0.3, 1), (0.9, 0)], figures)
    assert run("spoiled", 2, forgets=True) == ([(0.3, 0), (0.3, 0), (0.3, 1), (0.9, 0)], figures)
    assert (
        len(list((tmp_path / "whole/store").glob("*.model"))) == 2
    )  # the best trial's, and the one that serves
