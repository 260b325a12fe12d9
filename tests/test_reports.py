import csv
import json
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
from recarena.report.tables import board_csv
from recarena.store.records import FORMAT, read_results, write_results
from recarena.testing import planted

SAMPLES = ROOT / "tests/samples"
PUBLISHED = sorted(path.parents[1] for path in ROOT.glob("results/published/**/records/run.json"))

ODD_NAME = "=a|b <script>x</script> _c_ $d$ 5% & #{e}\\ *[f]*"
EASE = {"model": "ease", "rerank": "kmeans"}
POP = {"model": "pop", "name": ODD_NAME}
SWEPT = {"model": "stepper", "sweep": {"epochs": [2, 3]}}
FAULTY = {"model": "faulty", "params": {"fault": "raise"}}


def run(out, models, **changes):
    settings = {
        "dataset": with_features(planted()),
        "candidates": ["uniform20", "full"],
        "metrics": ["hr@5", "ndcg@10", "diversity@5"],
        "seeds": 2,
        "tuning": 2,
    }
    recarena.run(models=models, out=out, workers=1, quiet=True, **settings | changes)
    return Path(out)


def text_of(path):
    return Path(path).read_text("utf-8")


def by_name(folder):
    """A board's rows, whichever order the version that wrote them gave them."""
    return board(folder).sort_values(["candidates", "model"])


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    """A run with a row of every kind, and its pictures. No test may change it."""
    reported = {"source": "A paper, Table 1", "figures": {"ease": {"hr@5": 0.999}}}
    return run(tmp_path_factory.mktemp("main"), [EASE, POP, SWEPT, FAULTY], reported=reported)


def test_the_csv_has_the_fixed_columns_and_a_row_for_each_model_and_candidate_set(main):
    rows = list(csv.DictReader(text_of(main / "leaderboard.csv").splitlines()))
    columns = list(rows[0])
    assert columns[:3] == ["model", "candidates", "status"]
    assert columns[3:6] == ["hr@5", "ndcg@10", "diversity@5"]
    assert columns[6:9] == ["fit_seconds", "score_seconds", "peak_mb"]
    assert [row["candidates"] for row in rows] == ["uniform20"] * 6 + ["full"] * 6
    assert [row["status"] for row in rows[:6]] == ["ok"] * 5 + ["failed"]


def test_rows_are_ordered_by_the_main_metric_and_lie_within_their_intervals(main):
    rows = board(main).query("candidates == 'uniform20' and status == 'ok'")
    assert rows["ndcg@10"].is_monotonic_decreasing
    assert (rows["ndcg@10_low"] < rows["ndcg@10"]).all()
    assert (rows["ndcg@10"] < rows["ndcg@10_high"]).all()
    assert set(board(main).query("ties_best").index) <= {"ease", "ease + kmeans"}


def test_a_reranker_raises_diversity_from_the_same_fit(main):
    rows = board(main).query("candidates == 'full'")
    assert rows.loc["ease + kmeans", "diversity@5"] > rows.loc["ease", "diversity@5"] + 0.05
    assert rows.loc["ease + kmeans", "fit_seconds"] == rows.loc["ease", "fit_seconds"]


def test_reported_figures_stand_beside_measured_ones_and_are_not_ranked(main):
    content = json.loads(text_of(main / "leaderboard.json"))
    measured = next(row["hr@5"] for row in content["rows"] if row["model"] == "ease")
    [claim] = content["reported"]
    assert claim["value"] == 0.999
    assert claim["difference"] == measured - 0.999
    ranked, reported = text_of(main / "leaderboard.md").split("## Reported")
    assert f"{measured - 0.999:+.4f}" in reported
    assert "0.999" not in ranked


def test_names_stay_text_in_markdown_and_csv(main):
    html = MarkdownIt("commonmark").enable("table").render(text_of(main / "leaderboard.md"))
    page = BeautifulSoup(html, "html.parser")
    assert ODD_NAME in [cell.text for cell in page.table.find_all("td")]
    assert page.find_all("script") == []
    assert "ties: hash" in [code.text for code in page.find_all("code")]
    assert "'" + ODD_NAME in board(main).index


@pytest.mark.draws
def test_names_stay_text_in_pictures(main):
    picture = ElementTree.parse(main / "scores.svg").getroot()
    assert ODD_NAME[:15] in "".join(picture.itertext())


@pytest.mark.draws
def test_a_lone_page_holds_every_kind_of_chart_and_needs_no_other_file(main):
    page = BeautifulSoup(text_of(main / "leaderboard.html"), "html.parser")
    captions = " ".join(caption.text for caption in page.find_all("figcaption"))
    for words in ("by epoch", "against epochs", "Trials against l2"):
        assert words in captions
    assert "history" not in captions  # these users are all in one band
    assert "ties: hash" in [code.text for code in page.find_all("code")]
    assert page.select("[src], link:not([href^='data:'])") == []
    assert "plotly.js v" in page.find_all("script")[-1].text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_table_compiles(main):
    shutil.copy(main / "leaderboard.tex", "table.tex")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout


@pytest.mark.draws
def test_publishing_rebuilds_the_board_without_data_or_pickles_and_writes_the_index(cli, main):
    out = Path("results/published/mine")
    assert cli("report", main, "--out", out).status == 0
    suffixes = {path.suffix for path in out.rglob("[!.]*.*")}
    assert suffixes == {".md", ".csv", ".json", ".tex", ".html", ".svg", ".parquet", ".pdf", ".bib"}
    assert_frame_equal(board(out), board(main))
    table = pd.read_parquet(next(out.glob("records/*.parquet")))
    assert set(table.columns[:3]) == {"user", "history", "popularity"}

    line = text_of("results/README.md").splitlines()[-1]
    assert "[mine](published/mine/leaderboard.md)" in line
    assert f"ndcg@10 {board(main)['ndcg@10'].iloc[0]:.4f} (uniform20)" in line


def test_a_merged_board_equals_one_from_a_single_run(cli, main):
    shutil.copytree(main, "a")  # its cache spares these fits
    run("a", [EASE, SWEPT, FAULTY])
    run("b", [POP, SWEPT])
    result = cli("report", "a", "b", "--out", "merged")
    assert_frame_equal(without_costs(board(Path("merged"))), without_costs(board(main)))
    assert "mixes" not in result.out


def test_a_merge_says_when_budgets_or_hardware_differ_and_keeps_both_of_one_name(cli, main):
    mine = run("mine", ["ease"], tuning=0, seeds=1)
    results = read_results(mine)
    results.entries[0].runs[0].fit.hardware = "An abacus"
    write_results(mine, results)
    result = cli("report", main, mine, "--out", "merged")
    assert "mixes tuning budgets" in result.out
    assert "mixes hardware" in result.out
    assert {"ease", "ease (mine)"} <= set(board(Path("merged")).index)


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
    run("mine", ["pop"], seeds=1, **changes)
    result = cli("report", main, "mine", "--out", "merged")
    assert result.status == 2
    assert difference in result.err
    assert not Path("merged").exists()


def test_other_feature_files_bar_a_merge_only_where_a_model_read_them(cli):
    other = planted()
    other.items["genres"] = other.items["genres"].to_numpy()[::-1]
    settings = {"metrics": ["ndcg@10"], "seeds": 1, "tuning": 0}
    run("ours", ["pop"], **settings)

    run("theirs", ["random"], dataset=with_features(other), **settings)
    assert cli("report", "ours", "theirs", "--out", "merged").status == 0

    run("theirs", ["stepper"], dataset=with_features(other), **settings)
    refused = cli("report", "ours", "theirs", "--out", "refused")
    assert "feature files, which stepper reads" in refused.err


def test_users_with_no_history_are_shown_apart_and_do_not_order_the_board():
    # After the cut, three known users take the rarer item, and five newcomers the popular one.
    known = [f"old{n}" for n in range(3)]
    fans = [f"fan{n}" for n in range(9)]
    newcomers = [f"new{n}" for n in range(5)]
    train = histories(**dict.fromkeys(known, "x y z"), **dict.fromkeys(fans, "top"), eve="rare")
    test = histories(**dict.fromkeys(known, "rare"), **dict.fromkeys(newcomers, "top"))
    dataset = {"train": train, "test": test.assign(time=9)}
    rows = recarena.run(dataset=dataset, metrics=["hr@1", "hr@2"], models=["pop"], out="out")
    assert rows["hr@1"].item() == 0
    assert rows["hr@2"].item() == 1
    assert rows["hr@1_no_history"].item() == 1
    text = text_of("out/leaderboard.md")
    assert "5 test users have no history" in text
    assert "## full, for users with no history" in text


def test_each_sentence_on_training_names_the_rows_of_which_it_is_true():
    stops = {"model": "stepper", "name": "stops", "params": {"epochs": 500}, "search": {}}
    ends = {"model": "stepper", "name": "ends", "params": {"epochs": 2}}
    run("out", ["pop", stops, ends], patience=2, seeds=1)
    lines = text_of("out/leaderboard.md").split("## Tuning\n\n")[1].splitlines()
    assert lines[:5] == [
        "- pop, stops: not tuned, with no parameter to search.",
        "- ends: up to 2 TPE trials, the defaults first, with median pruning.",
        "- stops: training stopped after 2 epochs without a better validation ndcg@10.",
        "- ends: training reached a budget of epochs or seconds before converging.",
        "",
    ]


def test_the_board_says_when_candidate_sets_order_the_models_differently(main):
    ranked = Board.of(read_results(main), main)
    for sampled, full in zip(ranked.tables["uniform20"], ranked.tables["full"], strict=True):
        full.rank = sampled.rank
    assert "differently" not in " ".join(cautions(ranked))
    first, second = ranked.tables["full"][:2]
    first.rank = 2
    second.rank = 1
    assert f"Under full, {first.label} falls behind {second.label}." in cautions(ranked)[0]


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_the_sample_of_each_format_opens_whole(cli, number):
    sample = SAMPLES / f"format-{number}"
    assert json.loads(text_of(sample / "records/run.json"))["format"] == number
    assert cli("report", sample, "--out", "out").status == 0
    stored = by_name(sample)
    assert_frame_equal(by_name(Path("out"))[stored.columns], stored, rtol=1e-9, atol=1e-12)
    assert "Source: An example" in text_of("out/leaderboard.md")


def test_a_metric_whose_code_is_gone_keeps_its_direction_and_digits(cli):
    result = cli("report", SAMPLES / "format-2", "--out", "out")
    misses = board(Path("out")).query("candidates == 'uniform20'")["misses@5"].dropna()
    assert misses.is_monotonic_increasing
    assert f" {misses['pop']:.2f} ±" in result.out
    assert "Broken failed: RuntimeError: the gears slipped" in result.out


def test_the_sample_of_format_1_merges_with_records_of_todays_format(cli):
    sample = SAMPLES / "format-1"
    shutil.copytree(sample, "today")
    results = read_results(sample)
    results.entries = [results.entries[0].model_copy(update={"label": "pop again"})]
    write_results(Path("today"), results)

    result = cli("report", sample, "today", "--out", "merged")
    assert result.status == 0, result.err
    merged = by_name(Path("merged"))[["ndcg@10", "ndcg@10_low", "diversity@5", "rank"]]
    assert_frame_equal(merged.drop("pop again"), by_name(sample)[merged.columns])
    assert merged.loc["pop again"].to_numpy().tolist() == merged.loc["pop"].to_numpy().tolist()


def test_a_published_board_merges_with_a_fresh_run_that_gives_its_figure(cli, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", "data")  # ml-100k then comes from RecBole's package
    # That copy has other feature files, so the board must be one on which no model reads them.
    cli("run", "surprise_ml100k", "--only", "biases", "--out", "fresh")
    result = cli("report", ROOT / "results/published/surprise_ml100k", "fresh", "--out", "merged")
    assert result.status == 0, result.err
    scores = board(Path("merged"))["rmse"]
    assert scores["biases"] == pytest.approx(board(Path("fresh")).loc["biases", "rmse"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format":1', '"format":99', "upgrade"), ('"key":"', '"key":"../', "damaged")],
)
def test_records_from_the_future_or_with_a_path_for_a_key_are_refused(cli, old, new, message):
    shutil.copytree(SAMPLES / "format-1", "sample")
    manifest = Path("sample/records/run.json")
    manifest.write_text(text_of(manifest).replace(old, new), "utf-8")
    result = cli("report", "sample", "--out", "out")
    assert result.status == 2
    assert message in result.err


@pytest.mark.draws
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


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name)
def test_a_published_boards_records_give_every_figure_interval_and_rank(folder):
    Path("leaderboard.csv").write_text(board_csv(Board.of(read_results(folder), folder)), "utf-8")
    stored = by_name(folder)
    assert_frame_equal(by_name(Path())[stored.columns], stored, rtol=1e-9, atol=1e-12)
    assert {path.suffix for path in (folder / "records").iterdir()} == {".json", ".parquet"}
