import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import ROOT, board, histories, random_rows, with_features, without_costs
from markdown_it import MarkdownIt
from pandas.testing import assert_frame_equal

import recarena
from recarena.report.board import Board
from recarena.report.sentences import cautions
from recarena.report.tables import as_frame
from recarena.store.records import read_results, write_results
from recarena.testing import planted

pytestmark = pytest.mark.draws
ODD = "=a|b <script>x</script> _c_ $d$ 5% & #{e}\\ *[f]*"
SETTINGS = {
    "candidates": ["uniform20", "full"],
    "metrics": ["hr@5", "ndcg@10", "diversity@5"],
    "seeds": 2,
    "tuning": 2,
    "quiet": True,
}
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)


def run(out, models, **changes):
    recarena.run(dataset=with_features(planted()), models=models, out=out, **SETTINGS | changes)
    return out


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    models = [
        {"model": "ease", "rerank": "kmeans"},
        {"model": "pop", "name": ODD},
        {"model": "stepper", "sweep": {"epochs": [2, 3]}},
        {"model": "faulty", "params": {"fault": "raise"}},
    ]
    reported = {"source": "A paper, Table 1", "figures": {"ease": {"hr@5": 0.999}}}
    return run(tmp_path_factory.mktemp("main"), models, reported=reported)


def test_the_csv_has_the_fixed_columns_and_a_row_for_each_model_and_candidate_set(main):
    rows = list(csv.DictReader((main / "leaderboard.csv").open()))
    assert list(rows[0])[:9] == [
        "model",
        "candidates",
        "status",
        "hr@5",
        "ndcg@10",
        "diversity@5",
        "fit_seconds",
        "score_seconds",
        "peak_mb",
    ]
    assert [row["candidates"] for row in rows] == ["uniform20"] * 6 + ["full"] * 6
    assert [row["status"] for row in rows[:6]] == ["ok"] * 5 + ["failed"]
    scores = [float(row["ndcg@10"]) for row in rows[:5]]
    assert scores == sorted(scores, reverse=True)
    assert all(
        float(row["ndcg@10_low"]) < float(row["ndcg@10"]) < float(row["ndcg@10_high"])
        for row in rows[:5]
    )
    assert {row["model"] for row in rows if row["ties_best"] == "True"} <= {"ease", "ease + kmeans"}


def test_a_reranker_raises_diversity_from_the_same_fit(main):
    rows = board(main).query("candidates == 'full'")
    assert rows.loc["ease + kmeans", "diversity@5"] > rows.loc["ease", "diversity@5"] + 0.05
    assert rows.loc["ease + kmeans", "fit_seconds"] == rows.loc["ease", "fit_seconds"]


def test_reported_figures_stand_beside_measured_ones_and_are_not_ranked(main):
    content = json.loads((main / "leaderboard.json").read_text())
    measured = next(row["hr@5"] for row in content["rows"] if row["model"] == "ease")
    assert [(claim["value"], claim["difference"]) for claim in content["reported"]] == [
        (0.999, measured - 0.999)
    ]
    assert (
        f"{measured - 0.999:+.4f}" in (main / "leaderboard.md").read_text().split("## Reported")[1]
    )
    assert "0.999" not in (main / "leaderboard.md").read_text().split("## Reported")[0]


def test_names_stay_text_in_every_format(main):
    page = BeautifulSoup((main / "leaderboard.html").read_text(), "html.parser")
    rendered = BeautifulSoup(
        MarkdownIt("commonmark").enable("table").render((main / "leaderboard.md").read_text()),
        "html.parser",
    )
    for document, n_scripts in ((page, 1), (rendered, 0)):
        assert ODD in [cell.text for cell in document.table.find_all("td")]
        assert len(document.find_all("script")) == n_scripts
    assert page.find("code").text == rendered.find("code").text == "ties: hash"
    assert "'" + ODD in board(main).index
    assert any(
        ODD[:15] in text for text in ElementTree.parse(main / "scores.svg").getroot().itertext()
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_table_compiles(main):
    shutil.copy(main / "leaderboard.tex", "table.tex")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}\end{document}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout


PROBE = """<script>addEventListener("load", () => {
  const shown = () => [...document.querySelectorAll("section")]
    .filter(s => s.offsetParent).map(s => s.dataset.candidates);
  const before = shown();
  document.querySelector("[data-show=full]").click();
  const table = document.querySelector("[data-candidates=full] table");
  const column = () => [...table.tBodies[0].rows].map(row => +row.cells[4].dataset.number);
  table.rows[0].cells[4].click(); const down = column();
  table.rows[0].cells[4].click(); const up = column();
  document.title = JSON.stringify({before, after: shown(), down, up,
    broken: [...document.images].filter(i => !i.naturalWidth).length,
    overflow: document.documentElement.scrollWidth - innerWidth});
});</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_sorts_and_switches_in_a_real_browser(main, tmp_path):
    text = (main / "leaderboard.html").read_text()
    assert not re.search(r'(src|href)="(?!data:)', text)
    for words in (
        "by epoch",
        "against epochs",
        "trials against l2",
        "user&#39;s history",
        "on average",
    ):
        assert words in text
    (tmp_path / "page.html").write_text(text + PROBE)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]
    flags += [
        "--disable-component-update",
        "--disable-sync",
        f"--user-data-dir={tmp_path}/profile",
        "--window-size=500,800",
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND"] + ["--no-sandbox"] * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    dom = subprocess.run(
        [CHROMIUM, *flags, "--dump-dom", (tmp_path / "page.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    seen = json.loads(BeautifulSoup(dom.stdout, "html.parser").title.text)
    assert (seen["before"], seen["after"], seen["broken"]) == (["uniform20"], ["full"], 0)
    assert seen["up"] == sorted(seen["down"]) == seen["down"][::-1]
    assert seen["overflow"] <= 0


def test_publishing_rebuilds_the_board_without_data_or_pickles_and_writes_the_index(
    cli, main, tmp_path
):
    out = tmp_path / "results/published/mine"
    assert cli("report", main, "--out", out).status == 0
    assert {path.suffix for path in out.rglob("[!.]*.*")} == {
        ".md",
        ".csv",
        ".json",
        ".tex",
        ".html",
        ".svg",
        ".parquet",
    }
    assert_frame_equal(board(out), board(main))
    assert "[mine](published/mine/leaderboard.md)" in (tmp_path / "results/README.md").read_text()
    assert set(pd.read_parquet(next(out.glob("records/*.parquet"))).columns[:3]) == {
        "user",
        "history",
        "popularity",
    }


def test_a_merged_board_equals_one_from_a_single_run(cli, tmp_path):
    run(tmp_path / "a", ["pop", "stepper"])
    run(tmp_path / "b", ["stepper", "random"])
    run(tmp_path / "both", ["pop", "stepper", "random"])
    result = cli("report", "a", "b", "--out", "merged")
    assert_frame_equal(
        without_costs(board(tmp_path / "merged")), without_costs(board(tmp_path / "both"))
    )
    assert "mixes" not in result.out


def test_a_merge_says_when_budgets_or_hardware_differ_and_keeps_both_of_one_name(
    cli, main, tmp_path
):
    results = read_results(run(tmp_path / "mine", ["ease"], tuning=0, seeds=1))
    results.entries[0].runs[0].fit.hardware = "An abacus"
    write_results(tmp_path / "mine", results)
    result = cli("report", main, "mine", "--out", "merged")
    assert "mixes tuning budgets" in result.out
    assert "mixes hardware" in result.out
    assert {"ease", "ease (mine)"} <= set(board(tmp_path / "merged").index)


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"dataset": random_rows(), "metrics": "ndcg@10"}, "their data"),
        ({"split": "temporal"}, "their split"),
        (
            {"candidates": ["uniform21", "full"]},
            "their candidate sets: uniform20, full against uniform21, full",
        ),
    ],
    ids=["data", "split", "candidates"],
)
def test_a_merge_is_refused_naming_the_difference(cli, main, changes, difference):
    recarena.run(
        models=["pop"],
        out="mine",
        **{"dataset": with_features(planted())} | SETTINGS | {"seeds": 1} | changes,
    )
    result = cli("report", main, "mine", "--out", "merged")
    assert (result.status, difference in result.err) == (2, True)
    assert not Path("merged").exists()


def test_other_feature_files_bar_a_merge_only_where_a_model_read_them(cli):
    other = planted()
    other.items["genres"] = other.items["genres"].to_numpy()[::-1]
    for out, tables, model in (
        ("a", planted(), "pop"),
        ("b", other, "ease"),
        ("c", other, "hybrid"),
    ):
        recarena.run(dataset=with_features(tables), models=[model], out=out, quiet=True)
    assert cli("report", "a", "b", "--out", "ab").status == 0
    assert "feature files, which hybrid reads" in cli("report", "a", "c", "--out", "ac").err


def test_users_with_no_history_are_shown_apart_and_do_not_order_the_board():
    # After the cut, three known users take the rarer item, and five newcomers the popular one.
    logs = {f"old{n}": "x y z" for n in range(3)} | {f"fan{n}": "top" for n in range(9)}
    train = histories(**logs, eve="rare")
    test = histories(
        **{f"old{n}": "rare" for n in range(3)}, **{f"new{n}": "top" for n in range(5)}
    )
    rows = recarena.run(
        dataset={"train": train, "test": test.assign(time=9)},
        metrics=["hr@1", "hr@2"],
        models=["pop"],
        out="out",
        quiet=True,
    )
    assert rows[["hr@1", "hr@2", "hr@1_no_history"]].to_numpy().tolist() == [[0, 1, 1]]
    text = Path("out/leaderboard.md").read_text()
    assert "5 test users have no history" in text
    assert "## full, for users with no history" in text


def test_each_sentence_on_training_names_the_rows_of_which_it_is_true(tmp_path):
    stops = {"model": "stepper", "name": "stops", "params": {"epochs": 500}, "search": {}}
    ends = {"model": "stepper", "name": "ends", "params": {"epochs": 2}}
    run(tmp_path / "out", ["pop", stops, ends], patience=2, seeds=1)
    lines = (tmp_path / "out/leaderboard.md").read_text().split("## Tuning\n\n")[1].splitlines()
    assert lines[:5] == [
        "- pop, stops: not tuned, with no parameter to search.",
        "- ends: up to 2 TPE trials, the defaults first, with median pruning.",
        "- stops: training stopped after 2 epochs without a better validation ndcg@10.",
        "- ends: training ran to the set number of epochs, which the table of costs gives.",
        "",
    ]


def test_the_board_says_when_candidate_sets_order_the_models_differently(main):
    results = Board.of(read_results(main), main)
    for first, second in zip(*results.tables.values(), strict=True):
        second.rank = first.rank
    assert not any("differently" in line for line in cautions(results))
    first, second = results.tables["full"][:2]
    first.rank, second.rank = 2, 1
    assert f"Under full, {first.label} falls behind {second.label}." in cautions(results)[0]


def test_the_committed_sample_of_format_1_opens_whole(cli, tmp_path):
    sample = ROOT / "tests/samples/format-1"
    assert cli("report", sample, "--out", "out").status == 0
    stored = board(sample)
    assert_frame_equal(board(tmp_path / "out")[stored.columns], stored)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format":1', '"format":99', "upgrade"), ('"key":"', '"key":"../', "damaged")],
)
def test_records_from_the_future_or_with_a_path_for_a_key_are_refused(
    cli, tmp_path, old, new, message
):
    manifest = (
        shutil.copytree(ROOT / "tests/samples/format-1", tmp_path / "sample") / "records/run.json"
    )
    manifest.write_text(manifest.read_text().replace(old, new))
    result = cli("report", "sample", "--out", "out")
    assert (result.status, message in result.err) == (2, True)


def test_bench_datasets_describes_a_dataset_and_draws_it(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    text = " ".join(cli("datasets", "ml-100k", "--plots", "plots").out.split())
    for fact in (
        "users 943",
        "sparsity 93.70%",
        "ties in time",
        "4 34,174 34.2%",
        "Drama 725",
        "rows of a user 20",
    ):
        assert fact in text
    assert len(list((tmp_path / "plots").glob("*.svg"))) == 4


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "results/published").iterdir()), ids=lambda folder: folder.name
)
def test_a_published_boards_records_give_its_figures(folder):
    results = read_results(folder)
    metric, rebuilt = results.protocol.main_metric, as_frame(Board.of(results, folder))
    assert list(rebuilt[metric]) == pytest.approx(
        list(pd.read_csv(folder / "leaderboard.csv")[metric])
    )
    assert {path.suffix for path in (folder / "records").iterdir()} == {".json", ".parquet"}
