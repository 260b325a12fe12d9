import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import experiment, histories, listed

from recarena import InputError

CLEAN = """\
user,item,rating,time
ann,a,4.5,1600000000
ann,é,3,1600086400
ann,c,1,1600172800
bob,a,2,1600000000
"""
ROWS = [
    ("ann", "a", 4.5, 1600000000),
    ("ann", "é", 3, 1600086400),
    ("ann", "c", 1, 1600172800),
    ("bob", "a", 2, 1600000000),
]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating", "time"])
HEADER, BODY = CLEAN.split("\n", 1)


def read(content, name="ratings.csv", **settings):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return experiment({"path": name, **settings}).dataset


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("ratings.csv", text)
    return buffer.getvalue()


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "colons": CLEAN.replace(",", "::"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "CRLF and a byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "other names": "UserId,Movie ID,Rating,TIMESTAMP\n" + BODY,
    "RecBole's header": (
        "user_id:token,item_id:token,rating:float,timestamp:float\n" + BODY
    ).replace(",", "\t"),
    "a title": "Ratings by user and item, 2020\n\n" + CLEAN,
    "a padded title": "My ratings,,,\n,,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "extra columns": "".join(
        f'{n},{line},"a,\nb"\n' for n, line in enumerate(CLEAN.splitlines())
    ).replace("a,\nb", "c", 1),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "JSON lines": FRAME.to_json(orient="records", lines=True),
    "a JSON list": FRAME.to_json(orient="records", indent=2),
    "no final line break": CLEAN.strip(),
    "times with a point": CLEAN.replace("00\n", "00.0\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form):
    assert listed(read(FORMS[form])) == ROWS


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_compressed_files(suffix, pack):
    assert listed(read(pack(CLEAN.encode()), f"ratings.csv.{suffix}")) == ROWS
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(pack(CLEAN.encode())[:-30], f"ratings.csv.{suffix}")


def test_parquet_and_dataframes_with_their_own_types():
    frame = pd.DataFrame(ROWS, columns=["user", "item", "rating", "time"])
    frame = frame.assign(
        time=pd.to_datetime(frame["time"], unit="s"), user=frame["user"].astype("category")
    )
    assert listed(read(frame.to_parquet(), "ratings.parquet")) == ROWS
    assert listed(experiment(frame.set_index(["user", "item"])).dataset) == ROWS


def test_columns_by_name_and_by_position():
    names = {"user": "who", "item": "what", "rating": "how much", "time": "when"}
    assert listed(read("who,what,how much,when\n" + BODY, columns=names)) == ROWS
    assert listed(read(BODY, columns={"user": 0, "item": 1, "rating": 2, "time": 3})) == ROWS
    assert listed(read(BODY.replace(",", "::"), "ratings.dat")) == ROWS


def test_ids_stay_as_typed():
    names = ["007", "7", "7.0", "NA", "null", "None", "映画", "фильм", "1e3", "A", "a"]
    dataset = read("user,item\n" + "".join(f"NA,{name}\n" for name in names))
    assert [row[1] for row in listed(dataset)] == names
    assert not dataset.has_ratings
    assert "row order stands for time" in " ".join(dataset.notes)


def test_the_sequences_layout():
    assert [row[:2] for row in listed(read("1 9 3 5\n\n2 3\n", layout="sequences"))] == [
        ("1", "9"),
        ("1", "3"),
        ("1", "5"),
        ("2", "3"),
    ]


@pytest.mark.parametrize(
    "times",
    [
        ["1600000000", "1600000001", "1600000002"],
        ["1600000000000", "1600000000001", "1600000000002"],
        ["1600000000.25", "1600000000.5", "1600000001"],
        ["2020-09-30", "2020-10-01", "2020-10-01T00:00:01"],
        ["2020-10-01T12:00:00+02:00", "2020-10-01T11:00:00Z", "2020-10-01 11:00:00.5"],
        ["30/09/2020", "1/10/2020", "02/10/2020 9:30"],
        ["9/30/2020", "10/1/2020 9:00 AM", "10/1/2020 1:00 PM"],
        ["20200930", "20201001", "20201002"],
        ["30092020", "01102020", "02102020"],
        ["1600000000500", "1600000001", "1600000002000000"],
        ["9/30/20", "10/1/20", "10/2/20"],
        ["30.09.2020", "01.10.2020", "02.10.2020"],
        ["30 Sep 2020", "1 October 2020", "Oct 2 2020"],
    ],
)
def test_spellings_of_time_give_the_same_order(times):
    dataset = read(
        "user,item,time\n"
        + "".join(f"u,{item},{times[n]}\n" for item, n in zip("cab", (2, 0, 1), strict=True))
    )
    assert [row[1] for row in listed(dataset)] == ["a", "b", "c"]


def test_dates_that_read_both_ways_need_the_setting():
    text = "user,item,date\nu,a,03/04/2021\nu,b,04/03/2021\nu,c,05/05/2021\n"
    with pytest.raises(InputError, match=r"'03/04/2021' in column 'date' .* `time_format"):
        read(text)
    assert [row[1] for row in listed(read(text, time_format="%d/%m/%Y"))] == ["b", "a", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace(",3,", ",five,"),
            r"ratings.csv, line 3: 'five' in column 'rating' is not a number",
        ),
        (
            "Title\n\n" + CLEAN.replace("\nbob", "\n\n"),
            r"line 8: '' in column 'user' is an empty id",
        ),
        (CLEAN.replace(",1,", ",,"), r"line 4: '' in column 'rating'"),
        (CLEAN.replace("1600086400", "soon"), r"line 3: 'soon' in column 'time' is not a time"),
        (CLEAN.replace("1600086400", ""), r"line 3: '' in column 'time' is not a time"),
        (CLEAN.replace("4.5", "4,5"), r"line 2 has 5 cells"),
        ("user,item,time\nu,a,1.6E+09\nu,b,1.6E+09\n", r"lost digits"),
        (BODY, r"(?s)columns: \{user: N, item: N.*first rows.*ann +a +4.5"),
        (CLEAN.replace("user", "who"), r"no user column"),
        (CLEAN.replace("rating", "item"), r"could each be the item"),
        ('{"user": 1, "item": 2}\n\n{"user": 1', r"line 3 is not JSON"),
        ('{"user": 1, "item": [2, 3]}', r"line 1: .* is not one id"),
        ('user,item,rating,note\nu,a,1,"x\ny"\nu,b,bad,z\n', r"line 4: 'bad'"),
        ("user,item,time\nu,a,10:30\nu,b,11:00\n", r"time of day with no date"),
        (HEADER, r"has no rows"),
        ("\n \n", r"is empty"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def of_id(dataset, role, name, feature):
    column = getattr(dataset, f"{role}_features")[feature]
    value = column.values[getattr(dataset, f"{role}_ids").find([name])[0]]
    return (
        [column.labels[code] for code in np.atleast_1d(value) if code >= 0]
        if column.labels
        else value
    )


def test_feature_files_with_every_kind_of_column(tmp_path):
    (tmp_path / "items.csv").write_text(
        "Catalogue\nMovieId;Title;Genres;Price;Studio\n"
        "a;Up (2009);Comedy|Drama;9,5;7\né;Heat (1995);Crime;;8\nzz;No;War;1;7\n"
    )
    dataset = read(CLEAN, items="items.csv", types={"Studio": "categorical"})
    kinds = {name: column.kind for name, column in dataset.item_features.columns.items()}
    assert kinds == {
        "genres": "multi",
        "price": "numeric",
        "studio": "categorical",
        "title": "text",
        "year": "numeric",
    }
    assert [of_id(dataset, "item", "a", name) for name in kinds] == [
        ["Comedy", "Drama"],
        9.5,
        ["7"],
        "Up (2009)",
        2009,
    ]
    assert of_id(dataset, "item", "c", "genres") == []
    assert np.isnan(of_id(dataset, "item", "é", "price"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,age\nann,3\nann,4\n", "line 3: 'ann' .* earlier line"),
        ("user;pay\nann;1,200\nbob;900\n", "'1,200' in column 'pay' could have a decimal comma"),
        (
            "user,pay\nann,1\nbob,2\neve,3\njoe,about 4\n",
            "line 5: 'about 4' .* `types: {pay: categorical}`",
        ),
        ("user,age\n1,3\n", "shares no id"),
        ("name,age\nann,3\n", "column of user ids"),
    ],
)
def test_a_bad_feature_file_is_refused(tmp_path, text, message):
    (tmp_path / "users.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(CLEAN, users="users.csv")


@pytest.mark.parametrize(
    "prices",
    [
        ("1,200.25", "15,000"),
        ("1.200,25", "15.000"),
        ("1\u00a0200,25", "15 000"),
        ("$1200.25", "$15000"),
    ],
)
def test_numbers_as_spreadsheets_show_them(tmp_path, prices):
    (tmp_path / "items.csv").write_text(
        "item;price;kind\na;{};New\né;{};new\nc;#DIV/0!;Old\n".format(*prices)
    )
    dataset = read(CLEAN, items="items.csv")
    assert [of_id(dataset, "item", name, "price") for name in "aéc"] == pytest.approx(
        [1200.25, 15000, np.nan], nan_ok=True
    )
    assert dataset.item_features["kind"].labels == ("New", "Old")


def test_a_movielens_folder_with_latin_1_titles(tmp_path):
    (tmp_path / "ratings.dat").write_text("1::1::5::1\n1::2::4::2\n1::3::3::3\n")
    (tmp_path / "users.dat").write_text("1::F::25::10::01234\n")
    (tmp_path / "movies.dat").write_bytes(
        '1::Misérables, Les (1995)::Drama|Musical\n2::"Quoted": A Tale (2000)::War\n'.encode(
            "latin-1"
        )
    )
    dataset = experiment({"path": tmp_path}).dataset
    assert [of_id(dataset, "item", name, "title") for name in "12"] == [
        "Misérables, Les (1995)",
        '"Quoted": A Tale (2000)',
    ]
    assert [of_id(dataset, "user", "1", name) for name in ("age", "occupation", "zip")] == [
        25,
        ["10"],
        ["01234"],
    ]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("later", ["Plain", 'The 12" Mix', 'Single 12"', '"Open too'])
def test_a_stray_quote_swallows_no_rows(separator, later):
    items = ["First", '"Open', "Between", later, '"Half" quoted', "Last"]
    text = "user,item\n" + "".join(f"u,{item}\n" for item in items)
    assert [row[1] for row in listed(read(text.replace(",", separator)))] == items


def test_sound_quotes_keep_their_meaning_beside_a_stray_one():
    dataset = read('user,item\nu,"Open\nu,"a, ""b"""\nu,c\n')
    assert [row[1] for row in listed(dataset)] == ['"Open', 'a, "b"', "c"]


def test_items_with_no_feature_row_are_counted():
    Path("items.tsv").write_text('item\ttitle\na\t"Weird\nc\tThe 12" Single\n')
    dataset = read(CLEAN, items="items.tsv")
    assert of_id(dataset, "item", "c", "title") == 'The 12" Single'
    assert "Features: items.tsv has no row for 1 of 3 items." in dataset.notes


@pytest.mark.parametrize("header", ["userID,thingID,stars,when", "who,what,how much,when"])
def test_a_header_is_no_row_where_columns_go_by_position(header):
    columns = {"user": 0, "item": 1, "rating": 2, "time": 3}
    assert listed(read(f"{header}\n{BODY}", columns=columns)) == ROWS


def test_a_stated_encoding_is_strict():
    content = CLEAN.encode().replace(b"bob", b"b\xf6b")
    with pytest.raises(InputError, match=r"ratings.csv, line 5 is not utf-8"):
        read(content, encoding="utf-8")
    assert "ratings.csv (as cp1252)" in read(content).notes[0]


@pytest.mark.parametrize("path", ["part-*", ["part-9.csv", "part-10.jsonl.gz"]])
def test_a_table_in_several_parts(path):
    Path("part-9.csv").write_text("user,item\nann,z\nann,b\n")
    Path("part-10.jsonl.gz").write_bytes(gzip.compress(b'{"item": 7, "user": "ann"}\n'))
    assert [row[1] for row in listed(experiment({"path": path}).dataset)] == ["z", "b", "7"]


def test_one_sheet_of_a_workbook():
    dated = FRAME.assign(time=pd.to_datetime(FRAME["time"], unit="s"))
    with pd.ExcelWriter("shop.xlsx") as book:
        pd.DataFrame({"about": ["Our shop"]}).to_excel(book, sheet_name="notes")
        dated.to_excel(book, sheet_name="orders", index=False, startrow=2, startcol=1)
    assert listed(experiment("shop.xlsx").dataset) == ROWS

    with pd.ExcelWriter("shop.xlsx", mode="a") as book:
        dated.assign(item=[1, 2, 3, 1]).to_excel(book, sheet_name="returns", index=False)
    with pytest.raises(InputError, match=r"`shop.xlsx#orders`"):
        experiment("shop.xlsx")
    assert [row[1] for row in listed(experiment("shop.xlsx#returns").dataset)] == list("1231")


def test_one_file_of_an_archive():
    with zipfile.ZipFile("shop.zip", "w") as archive:
        archive.writestr("shop/old.csv", CLEAN.replace("ann", "eve"))
        archive.writestr("shop/new.csv", CLEAN)
    with pytest.raises(InputError, match=r"`shop.zip#NAME`"):
        experiment("shop.zip")
    assert listed(experiment("shop.zip#new.csv").dataset) == ROWS


@pytest.mark.parametrize("line", ["{} {} {}", "({},t)\t{}\t{}", "{0},{1}\n{0},{2}"])
def test_negatives_on_one_line_or_on_a_line_each(line):
    Path("negatives.txt").write_text(f"{line.format('ann', *'xy')}\n{line.format('bob', *'ab')}\n")
    data = experiment({"path": histories(ann="a b c", bob="x y z"), "negatives": "negatives.txt"})
    negatives = data.folds[0].test_negatives("fixed")
    found = sorted(sorted(data.dataset.item_ids.names[negatives[case]]) for case in range(2))
    assert found == [["a", "b"], ["x", "y"]]
