"""What a model is shown never depends on the answer."""

import numpy as np
import pandas as pd
import pytest
from helpers import Scorer, experiment, figures, histories, identity, told
from hypothesis import given, settings
from hypothesis import strategies as st

import recarena
from recarena import InputError

TRAIN, VALID, TEST = range(3)
N_ITEMS = 40
SPLITS = ["leave_one_out", "temporal", "random", "kfold", "global_time", "users", "given"]


def random_log(seed, repeat_share, n_users=160, length=10):
    """Each row is, with the given chance, one of the user's earlier items, and else a new one."""
    rng = np.random.default_rng(seed)
    rows = []
    for user in range(n_users):
        fresh = list(rng.permutation(N_ITEMS))
        items = [fresh.pop()]
        while len(items) < length:
            items.append(rng.choice(items) if rng.random() < repeat_share else fresh.pop())
        times = 10**9 + 1000 * np.arange(length) + user
        rows += [(f"u{user}", f"i{item}", time) for item, time in zip(items, times, strict=True)]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def prepared(log, split, **settings):
    if split == "given":
        is_last = ~log.duplicated("user", keep="last")
        return experiment(
            {"train": log[~is_last], "test": log[is_last], "repeats": "keep"}, **settings
        )
    task = "cold_start" if split == "users" else "ranking"
    return experiment({"path": log, "repeats": "keep"}, split=split, task=task, **settings)


def items_by_user(data, *parts):
    rows = data.dataset.rows
    table = np.zeros((len(data.dataset.user_ids), N_ITEMS), bool)
    chosen = np.isin(data.folds[0].parts, parts)
    table[rows.users[chosen], rows.items[chosen]] = True
    return table


def honest_hit_rate(data, scores, candidates, exclude_seen):
    """HR@1 of a table of scores, simulated from the protocol's description alone."""
    rng = np.random.default_rng(0)
    seen, targets = items_by_user(data, TRAIN, VALID), items_by_user(data, TEST)
    allowed = ~seen if exclude_seen else np.ones_like(seen)
    weights = np.ones(N_ITEMS)
    if candidates.startswith("popular"):
        weights = data.folds[0].tuning.known.item_counts + 1e-9
    hits = []
    for _ in range(20):
        shown = allowed
        if candidates != "full":
            race = np.where(allowed & ~targets, rng.exponential(size=seen.shape) / weights, np.inf)
            shown = allowed & (targets | (race <= np.sort(race)[:, [7]]))
        best = np.where(shown, scores + rng.random(seen.shape) / 2, -np.inf).argmax(axis=1)
        hits.append(targets[np.arange(len(best)), best][targets.any(axis=1)])
    return np.mean(hits), len(hits[0])


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("candidates", ["full", "uniform8", "popular8"])
@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([0.6, 0, 0.9]), st.booleans())
def test_knowing_what_is_seen_or_a_position_is_worth_no_more_than_it_should_be(
    split, candidates, seed, repeat_share, exclude_seen
):
    log = random_log(seed, repeat_share)
    data = prepared(log, split, candidates=candidates, exclude_seen=exclude_seen)
    seen = items_by_user(data, TRAIN, VALID)
    indices = np.broadcast_to(np.arange(N_ITEMS), seen.shape)

    def is_seen(queries, items):
        return 1.0 * seen[queries.users[:, None], items]

    def position(queries, items):
        return np.broadcast_to(np.arange(items.shape[1]), items.shape)

    def stands_twice(queries, items):
        is_filling = items == items.max(axis=1, keepdims=True)
        return 1.0 * ((items[:, :, None] == items[:, None]).sum(axis=2) > 1) * ~is_filling

    for scorer, worth in (
        (is_seen, 1.0 * seen),
        (lambda queries, items: -is_seen(queries, items), -1.0 * seen),
        (position, indices),
        (lambda queries, items: -position(queries, items), -indices),
        (stands_twice, 0.0 * seen),
    ):
        honest, n_users = honest_hit_rate(data, worth, candidates, exclude_seen)
        margin = 4 * np.sqrt((honest * (1 - honest) + 1 / n_users) / n_users)
        assert figures(Scorer(scorer), data, "hr@1")[0] == pytest.approx(honest, abs=margin)


def test_a_target_among_50_seen_items_is_found_once_in_50_by_knowing_what_is_seen():
    rng = np.random.default_rng(0)
    logs = {}
    for user in range(1500):
        items = rng.choice(200, 50, replace=False)
        logs[f"u{user}"] = " ".join(map(str, [*items, rng.choice(items)]))
    data = experiment({"path": histories(**logs), "repeats": "keep"})

    def in_history(queries, items):
        return np.array([np.isin(*pair) for pair in zip(items, queries.histories, strict=True)])

    assert figures(Scorer(in_history), data, "hr@1") == pytest.approx([0.02], abs=0.01)


@pytest.mark.parametrize("candidates", ["full", "uniform3"])
def test_a_repeated_target_is_a_counted_miss_where_seen_items_are_masked(candidates):
    rows = {"path": histories(ann="a b c a", bob="x y"), "repeats": "keep"}
    masked = experiment(rows, exclude_seen=True, candidates=candidates)
    unmasked = experiment(rows, candidates=candidates)
    likes_a = Scorer(lambda queries, items: 1.0 * (masked.dataset.item_ids.names[items] == "a"))
    assert figures(likes_a, masked, "hr@10") == [0]
    assert "1 test row repeats a seen item" in told(masked)
    assert figures(likes_a, unmasked, "hr@1") == [1]


def test_a_file_of_negatives_that_would_give_seen_targets_away_is_refused():
    log = random_log(0, 0.9)
    pairs = pd.MultiIndex.from_product([log["user"].unique(), log["item"].unique()])
    unseen = pairs.difference(pd.MultiIndex.from_frame(log[["user", "item"]]))
    negatives = unseen.to_frame(index=False, name=["user", "item"])
    dataset = {"path": log, "repeats": "keep", "negatives": negatives}
    with pytest.raises(InputError, match="gives those targets away"):
        experiment(dataset)
    assert identity(experiment(dataset, exclude_seen=True))["seen items"] == "masked"


@pytest.mark.parametrize(("exclude_seen", "expected"), [(None, "a"), (True, "x")])
def test_recommend_follows_the_runs_rule_for_seen_items(cli, exclude_seen, expected):
    rows = {"path": histories(ann="a a a a b c", bob="x x y z"), "repeats": "keep"}
    recarena.run(dataset=rows, exclude_seen=exclude_seen, models=["pop"], out="out", quiet=True)
    cli("recommend", "out", "--model", "pop", "--user", "ann", "-k", 1, "--out", "list.csv")
    assert pd.read_csv("list.csv")["item"].tolist() == [expected]
