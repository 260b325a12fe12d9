import pandas as pd
import pytest
from helpers import with_features

import recarena
from recarena.testing import planted

TABLES = planted()
TABLES.items.loc[0, "title"] = "=Film, The (1980)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    recarena.run(
        dataset=with_features(TABLES),
        models=["pop", "ease", "kclique", "stepper"],
        out=out,
        quiet=True,
    )
    return out


@pytest.fixture
def lists(cli, folder):
    def lists(*arguments):
        result = cli("recommend", folder, *arguments, "--out", "lists.parquet")
        assert result.status == 0, result.err
        return pd.read_parquet("lists.parquet")

    return lists


def tastes(table):
    return [int(item[1:]) % 4 for item in table["item"]]


def test_one_users_list_is_the_most_popular_items_that_they_lack(lists):
    rows = TABLES.ratings
    counts = (
        rows.groupby("user")
        .head(14)["item"]
        .value_counts()
        .drop(rows.query("user == 'u7'")["item"], errors="ignore")
    )
    table = lists("--model", "pop", "--user", "u7", "-k", 5)
    assert table["score"].tolist() == counts.head(5).tolist() == counts[table["item"]].tolist()
    assert (
        table["title"].tolist()
        == TABLES.items.set_index("item").loc[table["item"], "title"].tolist()
    )


def test_lists_for_every_user_as_csv_without_fitting_again(cli, folder, fits):
    assert cli("recommend", folder, "--model", "stepper", "-k", 100, "--out", "all.csv").status == 0
    table = pd.read_csv("all.csv")
    assert list(table.columns) == ["user", "rank", "item", "title", "score"]
    assert len(table) == 24_000
    assert table.merge(TABLES.ratings, on=["user", "item"]).empty
    assert "'=Film, The (1980)" in set(table["title"])
    assert fits() == []


def test_a_typed_history_of_ids_or_titles(lists):
    table = lists("--model", "ease", "--history", "i4,i8", "--history", "=film, the", "-k", 3)
    assert tastes(table) == [0, 0, 0]
    assert not {"i0", "i4", "i8"} & set(table["item"])


def test_a_new_users_attributes(lists):
    attributes = [
        word for pair in ("occupation=job2", "gender=f", "Age=20") for word in ("--attribute", pair)
    ]
    assert tastes(lists("--model", "kclique", *attributes, "-k", 3)) == [2, 2, 2]


def test_a_reranker_spreads_the_list(lists):
    plain, spread = (
        lists("--model", "ease", "--history", "i4,i8", "-k", 4, *more)
        for more in ([], ["--rerank", "kmeans"])
    )
    assert len(set(tastes(spread))) > len(set(tastes(plain)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "eas"], "did you mean 'ease'"),
        (["--model", "pop", "--user", "nobody"], "has no user 'nobody'"),
        (["--model", "ease", "--history", "Flim 17 (1983)"], "did you mean 'Film 17 (1983)'"),
        (["--model", "stepper", "--history", "i1"], "cannot serve a new user"),
        (["--model", "kclique", "--attribute", "occupation=jb2"], "did you mean 'job2'"),
        (["--model", "kclique", "--attribute", "age=old"], "age is a number"),
        (["--model", "pop", "--out", "lists.xlsx"], ".csv or .parquet"),
    ],
)
def test_mistakes(cli, folder, arguments, message):
    result = cli("recommend", folder, *arguments)
    assert (result.status, message in result.err) == (2, True)
