"""What a model is shown never depends on the answer."""

import numpy as np
import pandas as pd
import pytest
from helpers import Scorer, experiment, figures, histories, identity, told
from hypothesis import given, settings
from hypothesis import strategies as st

import recarena
from recarena import InputError

N_ITEMS = 40
CUT = {"method": "global_time"}
PROTOCOLS = {
    **{name: {"split": name} for name in ("leave_one_out", "temporal", "random", "kfold")},
    **{name: {"split": CUT | {"targets": name}} for name in ("successive", "last", "all")},
    "random target": {"split": CUT | {"targets": "random"}},
    "users": {"task": "cold_start"},
    "items": {"split": "items"},
    "sessions": {"split": "sessions"},
    "given": {},
    "purchases": {"target_events": "purchase"},
    "successive purchases": {"target_events": "purchase", "split": CUT},
    "baskets": {"split": "next_basket"},
    "successive baskets": {"split": CUT},
}
IN_NO_ORDER = ("random", "kfold", "users", "items")
logs = st.integers(0, 10**6), st.sampled_from([0.6, 0, 0.9])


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


def prepared(log, protocol, **settings):
    dataset = {"path": log, "repeats": "keep"}
    if protocol == "given":
        is_last = ~log.duplicated("user", keep="last")
        dataset = {"train": log[~is_last], "test": log[is_last], "repeats": "keep"}
    elif protocol == "items":
        dataset["items"] = pd.DataFrame({"item": log["item"].unique(), "colour": "red"})
    elif "purchases" in protocol:
        kinds = np.random.default_rng(0).choice(["view", "purchase"], len(log))
        dataset |= {"path": log.assign(kind=kinds), "columns": {"event": "kind"}}
    elif "baskets" in protocol:
        times = log["time"] - log["time"] // 1000 % 2 * 1000  # pairs of rows share one
        dataset |= {"path": log.assign(time=times, order=times), "columns": {"session": "order"}}
    return experiment(dataset, **PROTOCOLS[protocol], **settings)


def as_table(rows):
    table = np.zeros((len(rows), N_ITEMS), bool)
    table[rows.flat()] = True
    return table


def honest_hit_rate(data, scores, candidates, exclude_seen):
    """HR@1 of scores [cases, items], simulated from the protocol's description alone."""
    rng = np.random.default_rng(0)
    cases = data.folds[0].testing.cases
    seen, targets = as_table(cases.seen), as_table(cases.targets)
    allowed = ~seen if exclude_seen else np.ones_like(seen)
    if data.protocol.split_name == "items":
        allowed &= targets.any(axis=0)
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
        hits.append(targets[np.arange(len(best)), best])
    by_user = pd.Series(np.mean(hits, axis=0)).groupby(cases.users).mean()
    return by_user.mean(), len(by_user)


@pytest.mark.parametrize(
    ("protocol", "candidates"),
    [
        (protocol, candidates)
        for protocol in PROTOCOLS
        for candidates in ("full", "uniform8", "popular8")
        if (protocol, candidates) != ("items", "popular8")  # no held-out item is popular
    ],
)
@settings(max_examples=4)
@given(*logs, st.booleans())
def test_knowing_what_is_seen_or_a_position_is_worth_no_more_than_it_should_be(
    protocol, candidates, seed, repeat_share, exclude_seen
):
    log = random_log(seed, repeat_share)
    data = prepared(log, protocol, candidates=candidates, exclude_seen=exclude_seen)
    stage = data.folds[0].testing
    seen = as_table(stage.cases.seen)
    indices = np.broadcast_to(np.arange(N_ITEMS), seen.shape)

    def is_seen(queries, items):
        return np.take_along_axis(stage.known.profiles(queries).toarray(), items, axis=1)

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


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=3)
@given(*logs)
def test_no_model_is_shown_a_row_from_its_targets_time_or_later(protocol, seed, repeat_share):
    log = random_log(seed, repeat_share, n_users=30)
    data = prepared(log.assign(rating=1 + np.arange(len(log))), protocol)  # a rating names its row
    rows, fold = data.dataset.rows, data.folds[0]
    time_of = dict(zip(rows.ratings, rows.times, strict=True))
    for stage in (fold.tuning, fold.testing):
        cases = stage.cases
        assert not set(cases.ratings.values) & set(stage.known.ratings)
        for row, user in enumerate(cases.users):
            moment = min(time_of[name] for name in cases.ratings[row])
            assert (cases.queries.times[row] < moment).all()
            if protocol not in IN_NO_ORDER:
                assert (stage.known.by_user.times[user] < moment).all()
    shown_in_tuning = {*fold.tuning.cases.queries.ratings.values, *fold.tuning.cases.ratings.values}
    assert not shown_in_tuning & set(rows.ratings[fold.parts == 2])


def test_a_model_is_asked_to_rate_its_own_list_and_not_the_targets():
    asked = []
    model = Scorer(lambda queries, items: -items)
    model.rate = lambda queries, items: asked.append(items) or np.ones(items.shape)
    data = experiment(random_log(0, 0).assign(rating=1), exclude_seen=False)
    figures(model, data, "mape@3")
    assert (np.vstack(asked) == [0, 1, 2]).all()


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
