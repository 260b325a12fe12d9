"""What reading makes of a log's columns, what it refuses to guess, and what it says."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import REGISTRY, histories, listed, random_rows
from hypothesis import given, settings
from hypothesis import strategies as st

from recarena import InputError
from recarena.data.dataset import TEST, TRAIN
from recarena.data.filters import Filters
from recarena.reading.loading import load
from recarena.reading.settings import DataSettings

LOG = random_rows(n_users=12, length=5)[["user", "item"]]
STAMPS = 1_600_000_000 + 40_000 * np.arange(60)
DATES = pd.to_datetime(STAMPS, unit="s")


def loaded(filters=None, ties="hash", target_events=(), counts_hits=True, **block):
    filters = Filters(**filters or {})
    return load(DataSettings(**block), filters, ties, 0, REGISTRY, target_events, counts_hits)


def saved(rows, name="log.csv", **options):
    rows.to_csv(name, index=False, **options)
    return Path(name).absolute()


def items_by_user(dataset, mask=slice(None)):
    found = {}
    for user, item, _, _ in listed(dataset, mask):
        found[user] = found.get(user, "") + item
    return found


def cases(*lines):
    return pd.DataFrame([line.split(",") for line in lines], columns=["user", "history", "item"])


def test_the_notes_name_files_roles_lines_and_dates():
    text = "Export\nUser ID,sku,ts,price\nann,a,1600000000,3\n\n,b,5,3\nann,a,1600000001,3\n"
    Path("log.csv").write_text(text + "bob,a,1600200000,4\n")
    notes = loaded(path=Path("log.csv").absolute(), skip_users=[""]).notes
    assert notes[:2] == (
        "Read log.csv: user from `User ID`, item from `sku`, time from `ts`; unused: `price`.",
        "Of 7 lines, 2 are kept; dropped: 2 of header or title, 1 empty, 1 with no user id and "
        "1 as repeats. The dates run from 2020-09-13 to 2020-09-15.",
    )


ROW = st.builds(
    "{},{},{},{}".format,
    st.sampled_from(["ann", "bob", "eve", ""]),
    st.sampled_from("abcd"),
    st.integers(1, 3),
    st.sampled_from(["", "ok", '"a, b"', '"two\nlines"', '"stray']),
)


@settings(max_examples=60)
@given(
    lines=st.lists(ROW | st.sampled_from(["", ",,,", " "]), max_size=25),
    n_titles=st.integers(0, 2),
    repeats=st.sampled_from(["first", "last", "keep"]),
    core=st.integers(1, 2),
)
def test_every_line_is_accounted_for(lines, n_titles, repeats, core):
    survivors = [f"{user},{item},3," for user in ("joe", "kim") for item in "xy"]
    text = "\n".join([*["Title"] * n_titles, "user,item,rating,note", *lines, *survivors]) + "\n"
    Path("log.csv").write_text(text)
    filters = {"min_rating": 2, "core": core}
    dataset = loaded(filters, path="log.csv", repeats=repeats, skip_users=[""])
    total, kept, *dropped = map(int, re.findall(r"\d+", dataset.notes[1]))
    assert total == text.count("\n")
    assert kept == len(dataset.rows)
    assert kept + sum(dropped) == total
    n_guests = sum(bool(re.match(",[a-d]", line)) for line in lines)
    assert (f" {n_guests} with no user id" in dataset.notes[1]) == bool(n_guests)


@pytest.mark.parametrize(
    ("column", "values", "role"),
    [
        ("order_date", DATES, "time"),
        ("t_dat", DATES.date, "time"),
        ("when", STAMPS, "time"),
        ("timeframe", np.arange(60), "time"),
        ("event_type", [1, 2] * 30, "event"),
        ("kind", ["view", "view", "purchase"] * 20, "event"),
        ("is_click", [True, False] * 30, "rating"),
        ("prev_items", ["1 2", "3"] * 30, "history"),
    ],
)
def test_an_unused_column_that_looks_like_a_role_needs_a_setting(column, values, role):
    path = saved(LOG.assign(**{column: values}))
    with pytest.raises(InputError, match=f"{{{role}: {column}}}.*{{{role}: false}}"):
        loaded(path=path)
    assert f"unused: `{column}`" in loaded(path=path, columns={role: False}).notes[0]
    used = loaded({"min_rating": 1} if role == "rating" else {}, path=path, columns={role: column})
    assert f"{role} from `{column}`" in used.notes[0]


def test_other_columns_raise_no_doubt():
    rows = LOG.assign(order_id=STAMPS, price=np.arange(60) / 4, action="view", channel=[1, 2] * 30)
    assert len(loaded(path=saved(rows)).rows) == 60


def test_columns_for_one_role_must_agree():
    assert "item from `item`" in loaded(path=LOG.assign(sku="s" + LOG["item"])).notes[0]
    with pytest.raises(InputError, match=r"could each be the item.*`columns: {item: item}`"):
        loaded(path=LOG.assign(sku=range(60)))
    assert "time from `time`" in loaded(path=LOG.assign(ts=STAMPS // 10**5, time=DATES)).notes[0]
    with pytest.raises(InputError, match="could each be the time"):
        loaded(path=LOG.assign(ts=STAMPS, date=DATES[::-1]))


def test_a_folder_with_several_files_of_interactions_is_refused(tmp_path):
    saved(LOG, "a.train.inter")
    saved(LOG, "a.test.inter")
    with pytest.raises(InputError, match="each could be the interactions"):
        loaded(path=tmp_path)


def test_a_date_and_a_time_of_day_are_joined():
    dataset = loaded(path=saved(LOG.assign(date=DATES.date, time=DATES.time)))
    assert sorted(dataset.rows.times) == STAMPS.tolist()


@pytest.mark.parametrize(
    ("cells", "time_format", "first"),
    [
        (["20-11-13 06:00", "21-02-01 07:00"], "%y-%m-%d %H:%M", 1605247200),
        (["01022020", "02032020"], "%d%m%Y", 1580515200),
        (["131120", "010221"], "%d%m%y", 1605225600),
        (["44148.25", "44149"], "spreadsheet", 1605247200),
        (["44148", "44149"], "number", 44148),
    ],
)
def test_times_that_read_in_two_ways_name_their_setting(cells, time_format, first):
    path = saved(histories(ann="a b").assign(time=cells))
    with pytest.raises(InputError, match=f'`time_format: "{time_format}"`'):
        loaded(path=path)
    assert loaded(path=path, time_format=time_format).rows.times[0] == first


def test_a_counter_that_spans_several_units_stays_as_it_is():
    times = [5, 2 * 10**9, 5 * 10**10, 10**12]
    assert loaded(path=histories(ann="a b c d").assign(time=times)).rows.times.tolist() == times


def test_a_time_column_with_gaps_can_be_switched_off():
    path = saved(LOG.assign(time=[None, *STAMPS[1:]]))
    with pytest.raises(InputError, match=r"line 2: .*`columns: {time: false}`"):
        loaded(path=path)
    assert not loaded(path=path, columns={"time": False}).has_times


@pytest.mark.parametrize("guest", ["NA", "-1"])
def test_one_id_for_all_guests_needs_a_setting(guest):
    rows = LOG.assign(session=LOG["user"], user=[guest] * 50 + ["ann"] * 5 + ["bob"] * 5)
    with pytest.raises(InputError, match=rf'skip_users: \["{guest}"\].*{{user: session}}'):
        loaded(path=rows)
    assert len(loaded(path=rows, skip_users=[guest]).rows) == 10
    assert len(loaded(path=rows, skip_users=[]).user_ids) == 3
    by_session = loaded(path=rows, columns={"user": "session"})
    assert len(by_session.user_ids) == 12
    assert by_session.rows.sessions is None


@pytest.mark.parametrize("ratings", [[0, 1, 1, 1], [-2, 1, 2, 3], [0, 0, 1, 5]])
def test_refusals_do_not_count_as_hits_unasked(ratings):
    rows = LOG.assign(rating=ratings * 15)
    with pytest.raises(InputError, match=r"would count as hits.*{min_rating: 1}"):
        loaded(path=rows)
    assert len(loaded({"min_rating": min(ratings)}, path=rows).rows) == 60
    assert len(loaded(path=rows, counts_hits=False).rows) == 60


def test_a_few_zeros_at_the_foot_of_a_scale_are_counted():
    notes = loaded(path=LOG.assign(rating=np.arange(60) % 11)).notes
    assert "Every row counts as a hit, and so do the 6 rows with a rating of zero or less." in notes


def test_a_skip_does_not_hide_a_later_click():
    rows = histories(ann="a b a").assign(rating=[0, 1, 1])
    assert items_by_user(loaded({"min_rating": 1}, path=rows)) == {"ann": "ba"}


def test_files_that_write_ids_in_two_ways_are_refused():
    floats = LOG.assign(item=LOG["item"] + ".0")
    with pytest.raises(InputError, match=r"no item id: one has '\d+' where the other has '\d+\.0'"):
        loaded(path=[LOG, floats])


def test_parts_with_nothing_in_common_are_refused():
    with pytest.raises(InputError, match="share no user and no item"):
        loaded(train=histories(ann="a b"), test=histories(a="ann"))


@pytest.mark.parametrize("repeats", ["first", "keep"])
def test_a_test_file_that_holds_the_training_rows_is_refused(repeats):
    with pytest.raises(InputError, match="holds 48 of its users' 48 training rows"):
        loaded(train=LOG[LOG.duplicated("user", keep="last")], test=LOG, repeats=repeats)


def test_events_are_kept_and_a_view_never_hides_a_purchase():
    rows = histories(ann="a a a b").assign(action=["view", "view", "buy", "view"])
    dataset = loaded(path=saved(rows), target_events=["buy"])
    assert dataset.keeps_repeats
    assert len(dataset.rows) == 4
    firsts = loaded(path=rows.rename(columns={"action": "event"}), repeats="first")
    assert [firsts.event_names[code] for code in firsts.rows.events] == ["view", "buy", "view"]


@pytest.mark.parametrize("ties", ["hash", "file"])
def test_a_session_stays_together_among_equal_times(ties):
    sessions = ["early", *["late", "brief", "early"] * 6, "late"]
    rows = pd.DataFrame({"user": "ann", "item": range(20), "session": sessions})
    dataset = loaded(path=rows.assign(time=[1, *[2] * 18, 3]), ties=ties)
    found = [sessions[int(row[1])] for row in listed(dataset)]
    assert found == ["early"] * 7 + ["brief"] * 6 + ["late"] * 7


def test_baskets_with_no_times_stand_in_file_order_each_at_one_time():
    dataset = loaded(path=pd.DataFrame({"user": "u", "item": [*"abcda"], "basket": [*"91915"]}))
    assert items_by_user(dataset) == {"u": "acbda"}
    assert np.sign(np.diff(dataset.rows.times)).tolist() == [0, 1, 0, 1]


def test_each_held_out_line_with_a_history_is_a_user_of_its_own():
    test = cases("ann,a a,b", "ann,a a b,c", "bob,b,a")
    users = pd.DataFrame({"user": ["ann", "bob"], "age": [30, 40]})
    dataset = loaded(train=histories(ann="c b a")[["user", "item"]], test=test, users=users)
    rows = dataset.rows
    assert dataset.has_cases
    assert not dataset.keeps_repeats
    assert items_by_user(dataset, rows.parts == TEST) == {
        "ann#2": "aab",
        "ann#3": "aabc",
        "bob": "ba",
    }
    assert items_by_user(dataset, rows.is_target) == {
        "ann": "cba",
        "ann#2": "b",
        "ann#3": "c",
        "bob": "a",
    }
    assert sorted(dataset.user_features["age"].values) == [30, 30, 30, 40]


def test_a_case_keeps_its_repeats_under_any_rule():
    test = pd.DataFrame({"user": [9], "history": [["a", "b"]], "item": ["a"]})
    dataset = loaded(train=histories(ann="a b a")[["user", "item"]], test=test, repeats="first")
    assert items_by_user(dataset) == {"9": "aba", "ann": "ab"}
    assert dataset.keeps_repeats


def test_training_prefixes_count_each_item_once():
    train = cases("s,a b,c", "s,a,b", "s,b c,d", "s,a,b", "t,x,y", "t,a,c")
    dataset = loaded(train=train, test=cases("u,a,b"))
    trained = items_by_user(dataset, dataset.rows.parts == TRAIN)
    assert trained == {"s": "abcd", "t": "xy", "t#2": "ac"}
    assert dataset.notes[1] == (
        "Of 7 rows and 4 more items listed in them, 10 are kept; "
        "dropped: 1 within another line's history."
    )


def test_training_prefixes_keep_their_user_beside_plain_test_rows():
    dataset = loaded(train=cases("s,a,b"), test=histories(s="c")[["user", "item"]])
    assert items_by_user(dataset) == {"s": "abc"}


def test_a_sessions_prefixes_in_two_files_are_refused():
    with pytest.raises(InputError, match="both have lines of 's'"):
        loaded(path=[cases("s,a,b"), cases("s,a b,c")])


def test_histories_that_restate_the_rows_are_left_unused():
    train = cases("ann,,c", "ann,c,b").rename(columns={"item": "parent_asin"})
    dataset = loaded(train=train, test=cases("ann,c b,a", "ann,b a,d"))
    assert items_by_user(dataset) == {"ann": "cbad"}
    assert dataset.has_order
    assert not dataset.has_cases


@pytest.mark.parametrize("kind", [int, str])
def test_one_file_in_the_order_of_its_ids_has_no_order(kind):
    rows = LOG.astype(kind).sort_values(["user", "item"])
    dataset = loaded(path=rows)
    assert not dataset.has_order
    assert "stand in the order of their item ids" in dataset.notes[-1]
    assert loaded(path=rows, ordered=True).has_order
    assert loaded(path=LOG).has_order


def test_three_parts_with_several_targets_and_no_times_have_no_order():
    place = LOG.groupby("user").cumcount()
    assert not loaded(train=LOG[place < 2], valid=LOG[place == 2], test=LOG[place > 2]).has_order
    assert loaded(train=LOG[place < 3], valid=LOG[place == 3], test=LOG[place > 3]).has_order
