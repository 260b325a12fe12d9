"""Metrics, splits and samplers of one's own, from Python and through the hooks."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import Scorer, board, experiment, figures, histories, random_rows, told, write_suite
from scipy.stats import chisquare

import recarena
from recarena import InputError, Metric, Parts, RatingMetric, Sampler, Split


class FirstRank(Metric):
    """The rank of the first hit. A case with none is left out."""

    lower_is_better = True

    class Params(Metric.Params):
        offset: int = 1

    def measure(self, lists, train):
        first = lists.hits.argmax(axis=1) + self.params.offset
        return np.where(lists.hits.any(axis=1), first, np.nan)


class Bias(RatingMetric):
    def measure(self, ratings, train):
        return ratings.predicted - ratings.actual


class EvenUsersLast(Split):
    def split(self, log):
        is_even = log.user_ids[log.users].astype(int) % 2 == 0
        return Parts(is_even & (log.n_later == 0), log.n_later == 1, "Even users' last rows.")


class ByIndex(Sampler):
    def item_weights(self, train):
        return np.arange(train.n_items) / 7


class BelowLastItem(Sampler):
    def query_weights(self, train, queries):
        return np.arange(train.n_items) < queries.histories.padded(1)


def test_a_metric_from_python_as_a_class_an_object_or_a_block():
    data = experiment(histories(ann="a b t", bob="a b u", eve="x y"))
    order = {"x": 3, "t": 2, "y": 1}
    scores = np.array([order.get(name, 0) for name in data.dataset.item_ids.names])
    model = Scorer(lambda queries, items: scores[items])
    assert figures(model, data, FirstRank) == [3]  # Ann's target is second, and Bob's fourth
    assert figures(model, data, FirstRank(k=3)) == [2]
    assert figures(model, data, {"metric": FirstRank, "k": 3, "offset": 0}) == [1]


def test_a_metric_of_ones_own_tunes_and_orders_the_board_in_its_own_direction():
    rows = recarena.run(
        random_rows(), metrics=[FirstRank(k=50)], models=["random", "pop"], out="out", quiet=True
    )
    assert rows["model"].tolist() == ["pop", "random"]
    assert rows["FirstRank@50"].is_monotonic_increasing


def test_a_metric_of_ratings():
    data = experiment(random_rows(), task="rating")
    actual = data.folds[0].testing.cases.ratings.values
    always_four = Scorer(lambda queries, items: np.full(items.shape, 4))
    assert figures(always_four, data, Bias) == pytest.approx([4 - actual.mean()])


def test_a_split_of_ones_own():
    data = experiment(random_rows(), split=EvenUsersLast)
    tested = data.dataset.user_ids.names[data.folds[0].testing.cases.users]
    assert sorted(map(int, tested)) == list(range(0, 60, 2))
    assert "Even users' last rows." in told(data)


def test_a_samplers_fractional_weights_set_each_items_chance():
    rows = random_rows(n_users=3000, n_items=30, length=3)
    data = experiment(rows, candidates={"sampler": ByIndex, "size": 1}, exclude_seen=False)
    targets = data.folds[0].testing.cases.targets.values
    chances = np.arange(30) * (np.arange(30) != targets[:, None])
    expected = (chances / chances.sum(axis=1, keepdims=True)).sum(axis=0)
    counts = np.bincount(data.folds[0].test_negatives("ByIndex1").values)
    assert counts[0] == 0
    assert chisquare(counts[1:], expected[1:]).pvalue > 0.001


def test_a_sampler_may_weigh_items_for_each_query():
    fold = experiment(random_rows(), candidates=BelowLastItem(size=5)).folds[0]
    cases = fold.testing.cases
    for row, negatives in enumerate(fold.test_negatives("BelowLastItem5")):
        allowed = set(range(cases.seen[row][-1])) - {*cases.seen[row], *cases.targets[row]}
        assert set(negatives) <= allowed
        assert len(set(negatives)) == min(5, len(allowed))


def test_all_three_come_through_the_hooks_and_the_board_opens_without_them(
    cli, tmp_path, monkeypatch
):
    settings = {
        "metrics": ["listed@3", {"metric": "listed", "k": 3, "scale": 2, "name": "twice"}],
        "split": {"method": "halves", "seed": 1},
        "candidates": ["rare7"],
    }
    assert cli("run", write_suite(tmp_path, models=["pop"], **settings), "--out", "out").status == 0
    assert board(tmp_path / "out").loc["pop", ["listed@3", "twice"]].tolist() == [3, 6]

    monkeypatch.setattr("recarena.registry.entry_points", lambda group: [])
    assert cli("report", "out", "--out", "rebuilt").status == 0
    assert Path("rebuilt/leaderboard.csv").read_text() == Path("out/leaderboard.csv").read_text()


def test_a_new_metric_or_a_k_up_to_100_trains_nothing(cli, tmp_path, fits):
    def run(out, *metrics):
        suite = {"models": ["stepper"], "metrics": ["ndcg@10", *metrics], "tuning": 2, "seeds": 2}
        cli("run", write_suite(tmp_path, random_rows(n_items=150), **suite), "--out", out)
        return len(fits())

    assert run("out") == 3
    assert run("out", "recall@100", "coverage@30", "listed@3", "mape@5") == 0
    run("fresh", "recall@100")
    assert (
        board(tmp_path / "out")["recall@100"].item()
        == board(tmp_path / "fresh")["recall@100"].item()
    )
    assert run("out", "recall@101") > 0


def test_boards_that_mean_different_things_by_one_metric_are_not_merged(cli):
    for out, offset in (("a", 0), ("b", 1)):
        metrics = ["hr@5", FirstRank(offset=offset)]
        recarena.run(random_rows(), metrics=metrics, models=["pop"], out=out, quiet=True)
    assert (
        "offset=0) against FirstRank(k=10, offset=1)" in cli("report", "a", "b", "--out", "c").err
    )


class Broken(Metric, Split, Sampler):
    Params = type("Params", (Metric.Params, Sampler.Params), {"__module__": __name__})

    def measure(self, lists, train):
        return lists.hits

    def split(self, log):
        return Parts(log.n_later, log.n_later)

    def item_weights(self, train):
        return train.no_such_thing


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": ["hr@1", Broken]}, r"the metric Broken@10 returned shape \(60, 10\)"),
        ({"split": Broken}, "the split Broken failed: `test` must hold a boolean"),
        ({"candidates": Broken}, r"AttributeError.*test_protocol_plugins.py, line"),
        ({"metrics": Bias}, "not a subclass of recarena.Metric"),
        ({"metrics": {"metric": FirstRank, "ofset": 2}}, "did you mean 'offset'"),
        ({"metrics": {"metric": "hr", "name": "rank"}}, "cannot be its name"),
        ({"candidates": {"sampler": "uniform", "name": "../x"}}, "cannot be its name"),
    ],
)
def test_a_faulty_plugin_or_entry_gets_one_message(settings, message):
    with pytest.raises(InputError, match=message):
        recarena.run(random_rows(), models=["pop"], out="out", quiet=True, **settings)


def test_a_faulty_metric_loses_no_training(fits):
    with pytest.raises(InputError):
        recarena.run(
            random_rows(), models=["stepper"], metrics=["hr@1", Broken], out="out", quiet=True
        )
    recarena.run(random_rows(), models=["stepper"], metrics=["hr@1"], out="out", quiet=True)
    assert len(fits()) == 1
    assert json.loads(Path("out/leaderboard.json").read_text())["rows"][0]["status"] == "ok"
