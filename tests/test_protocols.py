"""A hand-worked case for each protocol."""

import numpy as np
import pandas as pd
import pytest
from helpers import Scorer, experiment, figures, fitted, histories, identity, told, with_features

import recarena
from recarena import InputError
from recarena.protocol import cases as case_making
from recarena.protocol import folds
from recarena.testing import planted

DAY = 86_400
JANUARY_1 = 1_609_459_200  # of 2021


def spelled(data, stage="testing"):
    """Each case as "user: history > targets", in original ids."""
    cases = getattr(data.folds[0], stage).cases
    names = data.dataset.item_ids.names
    return sorted(
        f"{data.dataset.user_ids.names[user]}: {''.join(names[history])} > "
        + "".join(sorted(names[targets]))
        for user, history, targets in zip(
            cases.users, cases.queries.histories, cases.targets, strict=True
        )
    )


def trained(data):
    return "".join(sorted(data.dataset.item_ids.names[data.folds[0].tuning.known.items]))


def on_days(**of_user):
    """`on_days(ann="a1 b3")`: each item with its day of January."""
    rows = [
        (user, word[0], JANUARY_1 + (int(word[1:]) - 1) * DAY)
        for user, words in of_user.items()
        for word in words.split()
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


LOG = on_days(ann="a1 b3 c4 d5 e6 f7", bob="g2 h8", eve="i6 j9")
CUTS = {"method": "global_time", "valid_at": "2021-01-03", "at": "2021-01-05"}


@pytest.mark.parametrize(
    ("targets", "valid", "test"),
    [
        (
            "successive",
            ["ann: a > b", "ann: ab > c"],
            [
                "ann: abc > d",
                "ann: abcd > e",
                "ann: abcde > f",
                "bob: g > h",
                "eve:  > i",
                "eve: i > j",
            ],
        ),
        ("last", ["ann: ab > c"], ["ann: abcde > f", "bob: g > h", "eve: i > j"]),
        ("all", ["ann: a > bc"], ["ann: abc > def", "bob: g > h", "eve:  > ij"]),
    ],
)
def test_the_targets_after_a_cut_in_time(targets, valid, test):
    data = experiment(LOG, split=CUTS | {"targets": targets})
    assert trained(data) == "ag"
    assert spelled(data, "tuning") == valid
    assert spelled(data) == test


def test_a_random_target_is_one_of_the_successive_ones_and_any_may_be_drawn():
    successive = set(spelled(experiment(LOG, split=CUTS)))
    drawn = [
        spelled(experiment(LOG, split=CUTS | {"targets": "random", "seed": n})) for n in range(12)
    ]
    assert {case for cases in drawn for case in cases} == successive
    assert all([case[:3] for case in cases] == ["ann", "bob", "eve"] for cases in drawn)


def test_cuts_are_printed_as_dates_whether_given_as_dates_or_as_shares():
    assert "test starts at 2021-01-05, and validation at 2021-01-03" in told(
        experiment(LOG, split=CUTS)
    )
    by_shares = experiment(LOG.assign(time=LOG["time"] * 1000 + 60_000), split="global_time")
    assert "test starts at 2021-01-08 00:01:00 UTC" in told(by_shares)


def test_successive_cases_are_averaged_within_a_user_and_those_with_no_history_stand_apart():
    order = [list(experiment(LOG, split=CUTS).dataset.item_ids.names).index(x) for x in "dhi"]

    class LikesDHI(recarena.Model):
        def fit(self, train, context):
            self.scores = np.zeros(train.n_items)
            self.scores[order] = 3, 2, 1

        def score(self, queries, items):
            return self.scores[items]

    board = recarena.run(
        LOG, split=CUTS, exclude_seen=False, metrics="hr@3", models=[LikesDHI], out="out"
    )
    # It finds one of Ann's three targets, Bob's only one, and Eve's first but not her second.
    assert board["hr@3"].item() == pytest.approx((1 / 3 + 1 + 0) / 3)
    assert board["hr@3_no_history"].item() == 1


def test_validation_samples_many_successive_cases_and_the_test_is_refused_past_its_limit(
    monkeypatch,
):
    monkeypatch.setattr(folds, "MOST_VALID", 1)
    data = experiment(LOG, split=CUTS)
    assert len(spelled(data, "tuning")) == 1
    assert len(spelled(data)) == 6
    assert "Validation uses a fixed random 1 of its 2 cases" in told(data)
    monkeypatch.setattr(case_making, "MOST_SUCCESSIVE_CASES", 5)
    with pytest.raises(InputError, match="set `targets: random`"):
        experiment(LOG, split=CUTS)


def test_rows_that_stand_user_by_user_with_no_times_cannot_be_cut_in_time():
    with pytest.raises(InputError, match="needs a time column"):
        experiment(LOG.drop(columns="time"), split="global_time")
    in_time_order = LOG.sort_values("time").drop(columns="time")
    assert "test starts at row 9" in told(experiment(in_time_order, split="global_time"))


def shop(**of_user):
    """`shop(ann="a A")`: a small letter is a view, and a capital a purchase of that item."""
    rows = histories(**of_user)
    events = np.where(rows["item"].str.isupper(), "purchase", "view")
    rows = rows.assign(item=rows["item"].str.lower(), kind=events)
    return {"path": rows, "columns": {"event": "kind"}}


SHOP = shop(ann="a b B c d D e", bob="f g G h", eve="i j k")


def test_all_events_are_history_and_only_purchases_are_targets():
    data = experiment(SHOP, target_events="Purchase")
    assert spelled(data, "tuning") == ["ann: ab > b"]
    assert spelled(data) == ["ann: abbcd > d", "bob: fg > g"]
    assert trained(data) == "abfgijk"  # nothing that came after a user's held-out purchase
    assert not data.masks_seen
    assert "purchase (3), view (11)" in told(data)


def test_a_model_sees_each_events_type():
    data = experiment(SHOP, target_events="purchase")
    train, queries = data.folds[0].testing.known, data.folds[0].testing.cases.queries
    kinds = {"".join(train.event_names[code][0] for code in row) for row in queries.events}
    assert kinds == {"vvpvv", "vv"}
    assert train.is_target.sum() == 1


@pytest.mark.parametrize(
    ("dataset", "message"),
    [(SHOP, "did you mean 'purchase'"), (LOG, "has no column of event types")],
)
def test_a_wrong_target_event_is_refused(dataset, message):
    with pytest.raises(InputError, match=message):
        experiment(dataset, target_events="purchases")


def test_boards_with_other_targets_have_another_identity():
    identities = [
        identity(experiment(LOG, split=CUTS | {"targets": targets}))["cases"]
        for targets in ("successive", "last", "random", "all")
    ]
    assert len(set(identities)) == 4


def baskets(same_time, **of_user):
    rows = [
        (user, item, f"{user}{number}", 100 * number + (0 if same_time else place))
        for user, text in of_user.items()
        for number, basket in enumerate(text.split())
        for place, item in enumerate(basket)
    ]
    table = pd.DataFrame(rows, columns=["user", "item", "order", "time"])
    return {"path": table, "columns": {"session": "order"}}


@pytest.mark.parametrize(
    ("split", "same_time"), [("next_basket", True), ("next_basket", False), ("leave_one_out", True)]
)
def test_all_of_a_users_next_basket_is_predicted_from_the_earlier_ones(split, same_time):
    data = experiment(
        baskets(same_time, ann="ab cd ae", bob="f gh"), split={"method": split, "ties": "file"}
    )
    assert spelled(data, "tuning") == ["ann: ab > cd"]
    assert spelled(data) == ["ann: abcd > ae"]
    assert data.folds[0].testing.cases.queries.sessions[0].tolist() == [0, 0, 1, 1]


def test_a_successive_case_is_a_whole_basket_and_is_never_shown_part_of_it():
    split = {"method": "global_time", "valid_at": 100, "at": 200, "ties": "file"}
    data = experiment(baskets(True, ann="a b cd ef"), split=split)
    assert spelled(data) == ["ann: ab > cd", "ann: abcd > ef"]


def test_each_item_of_a_new_session_is_predicted_from_those_before_it():
    rows = on_days(s1="a1 b2", s2="c3 d4", s3="e5 f6 g7", s4="h8 i9 j10")
    data = experiment(rows, split={"method": "sessions", "test": 0.25, "valid": 0.25})
    assert trained(data) == "abcd"
    assert spelled(data, "tuning") == ["s3: e > f", "s3: ef > g"]
    assert spelled(data) == ["s4: h > i", "s4: hi > j"]


def test_a_known_users_new_session_follows_their_earlier_ones():
    split = {"method": "sessions", "test": 0.34, "valid": 0.34}
    assert spelled(experiment(baskets(False, ann="ab cd ef"), split=split)) == ["ann: abcde > f"]


@pytest.mark.parametrize("candidates", ["full", "uniform5"])
def test_held_out_items_have_no_training_row_and_are_ranked_among_themselves(candidates):
    data = experiment(with_features(planted()), split="items", candidates=candidates)
    fold = data.folds[0]
    new_items = set(fold.testing.cases.targets.values)
    assert len(new_items) == round(0.2 * len(data.dataset.item_ids))
    assert not new_items & set(fold.testing.known.items)
    likes_trained = Scorer(lambda queries, items: fold.tuning.known.item_counts[items])
    lists = data.protocol.task.predict(
        likes_trained, fold.tuning.known, fold.testing, candidates, 5, False
    )
    assert set(lists.items.ravel()) <= new_items


def test_held_out_items_need_features():
    with pytest.raises(InputError, match="`items:` file"):
        experiment(LOG, split="items")


@pytest.mark.parametrize(("name", "params"), [("content_knn", {}), ("sasrec_text", {"epochs": 3})])
def test_item_text_ranks_held_out_items_where_ids_cannot(name, params):
    data = experiment(with_features(planted()), split="items", text_encoder="lsa")
    (by_text,) = figures(fitted(name, data, **params), data, "ndcg@5")
    (by_ids,) = figures(fitted("ease", data), data, "ndcg@5")
    assert by_text > 2 * by_ids


def test_item_text_is_encoded_once_and_mbt4r_reads_it(monkeypatch):
    asked = []

    def encode(texts, encoder):
        asked.append(texts[0])
        return np.array([[len(text), 1.0] for text in texts])

    monkeypatch.setattr("recarena.store.text_vectors._pretrained", encode)
    for split in ("items", "leave_one_out"):
        data = experiment(with_features(planted()), split=split, text_encoder="an encoder")
    assert asked == ["Film 0 (1980). genre0"]
    model = fitted("mbt4r", data, epochs=1, hidden_size=8, max_length=4, batch_size=4000)
    assert [field.shape[1] for field in model.network.fields] == [4, 2]


def test_data_with_no_order_shows_a_model_every_revealed_row_and_says_so():
    rows = planted().ratings.drop(columns="time")
    data = experiment({"path": rows, "ordered": False}, split="random")
    cases = data.folds[0].testing.cases
    assert (cases.queries.histories.lengths == cases.seen.lengths).all()
    assert not data.folds[0].tuning.known.has_order
    with pytest.raises(InputError, match="no order"):
        experiment({"path": rows, "ordered": False}, split="sessions")


def test_the_board_says_where_a_split_leaves_sequential_models_little_history():
    assert "little history" in told(experiment(planted().ratings, split="random"))
    assert "little history" not in told(experiment(planted().ratings, split="temporal"))
