"""The baselines that count or solve, against answers worked out in another way."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from helpers import make
from scipy.linalg import expm
from sklearn.linear_model import Ridge

from recarena import NEW_USER, CannotRun, Context, Features, Queries, Ragged, Train
from recarena_plugins.baselines import slist

PERSONAL = [
    "transitions",
    "slist",
    "sknn",
    "tifuknn",
    "buy_again",
    "rp3beta",
    "sparse_ease",
    "gfcf",
    "bspm",
]
ALL = [*PERSONAL, "recent_pop"]
PLAIN = {"time_fading": 0, "damping": 0, "discount": 0, "onward": 0, "borrowing": 0, "repeat": 0}
WEEK = 7 * 86400


def train_of(histories, n_items, times=None, sessions=None, **others):
    users, items = Ragged.of(histories).flat()
    return Train(
        len(histories),
        n_items,
        users,
        items,
        np.ones(len(items), np.float32),
        np.arange(len(items)) if times is None else Ragged.of(times).values,
        Features(len(histories), {}),
        Features(n_items, {}),
        sessions=None if sessions is None else Ragged.of(sessions).values,
        **others,
    )


def fit(name, train, **params):
    model = make(name, **params)
    model.fit(train, Context())
    return model


def scores(model, history, times=None, sessions=None, user=NEW_USER):
    queries = Queries(
        np.array([user]),
        Ragged.of([history]),
        Ragged.of([[1] * len(history)]),
        Ragged.of([times or [0] * len(history)]),
        Features(1, {}),
        sessions=None if sessions is None else Ragged.of([sessions]),
    )
    return model.score_all(queries)[0]


def close(expected, tolerance=1e-5):
    return pytest.approx(np.asarray(expected, float), abs=tolerance)


RNG = np.random.default_rng(0)
HISTORIES = [RNG.permutation(12)[: RNG.integers(2, 8)].tolist() for _ in range(60)]
TRAIN = train_of(HISTORIES, 12)
X = TRAIN.matrix().toarray().astype(float)
USER_SIZES, ITEM_SIZES = X.sum(axis=1), X.sum(axis=0)


# Every model


@pytest.mark.parametrize("name", ALL)
def test_an_empty_history_gets_popularity(name):
    assert scores(fit(name, TRAIN), []).tolist() == ITEM_SIZES.tolist()


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("has_order", [True, False])
def test_a_pickled_model_scores_candidates_as_it_does_the_catalogue(name, has_order):
    train = train_of([*HISTORIES, [], [3, 3, 4, 3]], 500, has_order=has_order)
    model = pickle.loads(pickle.dumps(fit(name, train)))
    items = np.random.default_rng(1).integers(14, size=(train.n_users, 2))
    everything = model.score_all(train.by_user)
    assert everything.dtype == np.float32
    assert model.score(train.by_user, items) == close(np.take_along_axis(everything, items, 1))


@pytest.mark.parametrize("name", ALL)
def test_users_of_one_row_each_can_be_fitted(name):
    assert np.isfinite(scores(fit(name, train_of([[0], [1], [1]], 3)), [1, 2])).all()


@pytest.mark.parametrize("name", ALL)
def test_the_portfolio_lies_in_the_search_space(name):
    model = make(name)
    for settings in model.portfolio:
        make(name, **settings)
        assert settings.keys() == model.search.keys()
        for key, value in settings.items():
            dimension = model.search[key]
            if isinstance(dimension, list):
                assert value in dimension
            else:
                assert dimension["low"] <= value <= dimension["high"]


@pytest.mark.parametrize("name", [name for name in ALL if name != "buy_again"])
def test_a_model_that_would_not_fit_is_skipped(name):
    interleaved = replace(TRAIN, times=TRAIN.positions)
    with pytest.raises(CannotRun, match="will not fit in memory"):
        make(name).fit(interleaved, Context(memory=1000))


@pytest.mark.parametrize("name", ["transitions", "slist", "sknn", "tifuknn", "buy_again"])
def test_the_order_of_a_history_counts_only_if_the_data_has_one(name):
    for has_order in (True, False):
        model = fit(name, replace(TRAIN, has_order=has_order))
        assert (scores(model, [1, 2, 3]) == close(scores(model, [3, 2, 1]))) != has_order


def test_the_record_holds_the_defaults_that_followed_from_the_data():
    assert fit("rp3beta", TRAIN).params.beta == 0.6
    assert fit("rp3beta", replace(TRAIN, n_items=1000)).params.beta == 0.3
    assert fit("rp3beta", TRAIN, beta=0).params.beta == 0
    assert fit("transitions", TRAIN).params.repeat == 0
    assert fit("transitions", train_of([[0, 1, 0, 2]], 3)).params.repeat == 2.5


# Next items


def transitions(train, **params):
    plain = PLAIN | {"pair_fading": 1, "fading": 1, "backward": 0, "evening": 0}
    return fit("transitions", train, **plain | params)


def test_transitions_count_pairs_within_some_steps():
    train = train_of([[0, 1, 2, 3], [0, 2]], 4)
    model = transitions(train, steps=2)
    assert scores(model, [0]) == close([0, 1, 1 / 2 + 1, 0])
    assert scores(model, [0, 1]) == close([0, 1 / 2, 3 / 4 + 1, 1 / 2])
    assert scores(transitions(train, steps=1, backward=0.5), [2]) == close([0.5, 0.5, 0, 1])
    assert scores(transitions(train, steps=1, evening=1, discount=1), [0]) == close(
        [0, 1 / 2, 1 / 4, 0]
    )


@pytest.mark.parametrize("ticks", [1, 1000])
def test_transitions_fade_with_the_weeks_between_rows(ticks):
    week = WEEK * ticks
    train = train_of([[0, 1], [2, 3]], 4, [[0, 3 * week], [5, 5]], ticks_per_second=ticks)
    model = transitions(train, time_fading=1, fading=0)
    assert scores(model, [2, 0], times=[0, week]) == close([0, 1 / 4, 0, 1 / 2])


def test_longer_paths_reach_pairs_that_were_never_seen():
    train = train_of([[0, 1], [1, 2], [1, 3]], 4)
    assert scores(transitions(train, onward=1), [0]) == close([0, 1, 1 / 2, 1 / 2])
    # Half of the walks from item 0 end at item 1, whose successors it borrows.
    assert scores(transitions(train, borrowing=1), [0]) == close([0, 1, 1 / 2, 1 / 2])


def test_the_bonus_for_a_repeat_is_measured_against_the_best_successor():
    model = transitions(train_of([[0, 1], [0, 1], [1, 0], [1, 0]], 2), repeat=1.5)
    assert scores(model, [0]) == close([3, 2])


def ridge_on_others(design, targets, penalties):
    weights = np.zeros((12, 12))
    for item in range(12):
        others = np.arange(12) != item
        scales = penalties[others] ** -0.5
        solved = Ridge(alpha=1, fit_intercept=False).fit(
            design[:, others] * scales, targets[:, item]
        )
        weights[others, item] = solved.coef_ * scales
    return weights


@pytest.mark.parametrize(("most_exact", "tolerance"), [(12, 1e-5), (0, 2e-3)])
def test_slist_is_one_ridge_regression_of_both_tasks(monkeypatch, most_exact, tolerance):
    monkeypatch.setattr(slist, "_MOST_EXACT_ITEMS", most_exact)
    design, targets = list(0.5 * X), list(0.5 * X)
    for history in HISTORIES:
        for place, item in enumerate(history):
            design.append(np.zeros(12))
            design[-1][history[:place]] = 1 / np.arange(place, 0, -1)
            targets.append(np.eye(12)[item])
    weights = ridge_on_others(np.array(design), np.array(targets), 5 + 0.5 * ITEM_SIZES)
    params = {"pair_fading": 1, "fading": 1, "similarity": 0.25, "l2": 5, "l2_per_row": 0.5}
    model = fit("slist", TRAIN, **PLAIN, **params, trust=0)
    assert scores(model, [4, 7]) == close(weights[4] / 2 + weights[7], tolerance)


# Sets of items


def test_sparse_ease_with_every_neighbour_is_a_weighted_ridge_regression():
    user_weights = USER_SIZES**-0.5 / np.average(USER_SIZES**-0.5, weights=USER_SIZES)
    design = np.sqrt(user_weights)[:, None] * X
    weights = ridge_on_others(design, design, 5 + 2 * ITEM_SIZES)
    expected = ITEM_SIZES[4] ** 0.2 * weights[4] / ITEM_SIZES**0.1
    model = fit("sparse_ease", TRAIN, l2=5, l2_per_user=2, damping=0.5, trust=0.2, discount=0.1)
    assert scores(model, [4]) == close(expected, 2e-3)


def test_sparse_ease_regresses_an_item_on_its_neighbours_alone():
    train = train_of([[0, 1], [0, 1], [1], [0, 2], [2]], 3)
    model = fit("sparse_ease", train, neighbours=1, l2=1, l2_per_user=0, damping=0, trust=0)
    assert scores(model, [1])[0] == pytest.approx(2 / (3 + 1))
    assert scores(model, [2])[0] == 0


@pytest.mark.parametrize("name", ["sparse_ease", "transitions"])
def test_threads_change_no_weight(name):
    model = make(name)
    model.fit(TRAIN, Context(threads=2))
    assert (model.weights != fit(name, TRAIN).weights).nnz == 0


def test_rp3beta_is_a_product_of_two_steps():
    walks = (X.T / ITEM_SIZES[:, None]) ** 0.8 @ (X / USER_SIZES[:, None]) ** 0.8 / ITEM_SIZES**0.4
    np.fill_diagonal(walks, 0)
    assert scores(fit("rp3beta", TRAIN, alpha=0.8, beta=0.4), [2, 5]) == close(walks[2] + walks[5])


def test_the_graph_filters_follow_their_dense_formulas():
    roots = np.sqrt(ITEM_SIZES)
    normalised = X / np.sqrt(USER_SIZES)[:, None] / roots
    linear = normalised.T @ normalised
    leading = np.linalg.eigh(linear)[1][:, -3:]
    blurred = (linear + 0.4 * (leading / roots[:, None]) @ (leading.T * roots))[[2, 5]].sum(axis=0)
    assert scores(fit("gfcf", TRAIN, rank=3, low_pass=0.4), [2, 5]) == close(blurred, 1e-4)
    bspm = fit("bspm", TRAIN, rank=3, low_pass=0.4, sharpening=0.5)
    assert scores(bspm, [2, 5]) == close(blurred @ expm(-0.5 * linear), 2e-4)


# Sessions and baskets


def test_sknn_votes_most_near_the_latest_shared_item():
    train = train_of([[0, 1, 2, 3], [4, 0, 5, 6]], 7, sessions=[[0, 0, 0, 0], [0, 1, 2, 2]])
    params = {"fading": 1, "vote_fading": 1, "backward": 0.5, "rarity": 0}
    # The first session has a similarity of (1/2 + 1) / sqrt(4), and the session [0] has 1/2.
    first = 3 / 4 * np.array([0.5 / 2, 1, 1 / 2, 1 / 3, 0, 0, 0])
    query = {"history": [5, 0, 1], "sessions": [0, 1, 1]}
    assert scores(fit("sknn", train, neighbours=1, **params), **query) == close(first)
    assert scores(fit("sknn", train, **params), **query) == close(first + np.eye(7)[0] / 2)


def test_tifuknn_decays_within_and_between_groups():
    model = fit("tifuknn", TRAIN, groups=2, basket_decay=0.5, group_decay=0.2, own_share=1)
    found = scores(model, [0, 1, 2, 3, 0], sessions=[0, 1, 2, 3, 3])
    assert found[:5] == close(np.array([0.2 * 0.5 + 1, 0.2, 0.5, 1, 0]) / 4)


def test_tifuknn_blends_in_the_nearest_other_user():
    train = train_of([[0, 1], [0, 2], [0, 3, 4, 5]], 6)
    model = fit("tifuknn", train, neighbours=1, basket_decay=1, group_decay=1, own_share=0.6)
    assert scores(model, [0, 1], user=0) == close([0.3 + 0.2, 0.3, 0.2, 0, 0, 0])


def test_buy_again_fades_by_baskets_and_breaks_ties_by_popularity():
    model = fit("buy_again", train_of([[2, 2, 1]], 4), fading=1, popularity=0.1)
    assert scores(model, [0, 0, 1], sessions=[0, 1, 1]) == close([1 / 2 + 1, 1.05, 0.1, 0])
    assert scores(model, [0, 0, 1]) == close([1 / 3 + 1 / 2, 1.05, 0.1, 0])


def test_recent_pop_halves_old_counts_and_reads_no_later_row():
    train = train_of([[0, 2], [1, 3]], 4, times=[[10, 30], [20, 40]])
    model = fit("recent_pop", train, half_life=0.25)
    assert scores(model, [0], times=[9]) == close([0, 0, 0, 0])
    assert scores(model, [0], times=[39]) == close([1 / 4, 1 / 2, 1, 0])
    assert scores(model, []) == close([1 / 8, 1 / 4, 1 / 2, 1])


def test_recent_pop_until_the_end_gives_a_returning_user_the_latest_counts():
    train = train_of([[0, 2], [1, 3]], 4, times=[[10, 30], [20, 40]])
    model = fit("recent_pop", train, half_life=0.25, until="end")
    assert scores(model, [0], times=[10]) == close([1 / 8, 1 / 4, 1 / 2, 1])


@pytest.mark.parametrize("train", [TRAIN, replace(TRAIN, times=TRAIN.positions, has_order=False)])
def test_recent_pop_counts_all_rows_where_users_share_no_clock(train):
    model = fit("recent_pop", train)
    assert scores(model, [0], times=[3]).tolist() == ITEM_SIZES.tolist()
    assert model.remarks(train.by_user)
