"""The manual's examples run, and its generated pages are current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT

from recarena.testing import planted

TUTORIAL = ROOT / "docs/tutorial.md"
PROTOCOL_BASES = ("Metric", "Split", "Sampler")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def tutorial_block(words):
    (block,) = [block for block in blocks(TUTORIAL, "python") if words in block]
    return block


def test_the_tutorial_runs_as_a_notebook_would():
    cells = [
        *blocks(TUTORIAL, "python"),
        "check_model(Fading, params={'epochs': 6})",
        "import pandas; pandas.to_pickle({'first': board, 'wider': wider, 'own': own}, 'boards')",
    ]
    # With -c, as in a notebook, there is no file from which a worker could import the classes.
    done = subprocess.run([sys.executable, "-c", "\n".join(cells)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    boards = pd.read_pickle("boards")

    first = boards["first"].set_index("model")
    scores = first["ndcg@10"]
    assert set(first.index) == {"pop", "Successors", "Factors", "Fading", "MyBPR"}
    assert (scores.drop("pop") > scores["pop"]).all()

    wider = boards["wider"].set_index("model")
    assert wider["ndcg@10"].equals(scores)
    assert wider["fit_seconds"].equals(first["fit_seconds"])  # so nothing was trained again
    assert wider["RareShare@20"].idxmin() == "pop"

    own = boards["own"].set_index(["model", "candidates"])["ndcg@10"]
    assert own["Successors", "Tempered50"] > own["Successors", "full"] > own["pop", "full"]
    text = Path("results/own_protocol/leaderboard.md").read_text(encoding="utf-8")
    assert "last 3 rows are the test" in text
    assert "to the power 0.75" in text


@pytest.mark.parametrize("base", PROTOCOL_BASES)
def test_the_tutorial_extends_the_protocol_in_25_lines(base):
    assert len(tutorial_block(f"({base}):").splitlines()) <= 25


def test_the_tutorials_package_registers_its_metric_split_and_sampler(cli, tmp_path, monkeypatch):
    classes = [tutorial_block(f"({base}):") for base in PROTOCOL_BASES]
    Path("my_protocol").mkdir()
    Path("my_protocol/classes.py").write_text("\n".join(classes))
    Path("my_protocol/__init__.py").write_text(tutorial_block("@hookimpl"))
    (entry_point,) = blocks(TUTORIAL, "toml")
    info = Path("my_protocol-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Name: my_protocol\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        entry_point.replace("project.entry-points.", "").replace('"', "")
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    planted().ratings.to_csv("ratings.csv", index=False)
    (suite,) = blocks(TUTORIAL, "yaml")
    Path("mine.yaml").write_text(suite)

    result = cli("run", "mine.yaml")

    assert result.status == 0, result.err
    board = pd.read_csv("results/mine/leaderboard.csv")
    assert set(board["candidates"]) == {"tempered50", "milder"}
    assert board["rare_share@10"].between(0, 1).all()


@pytest.mark.draws
def test_a_new_model_reaches_a_paper_that_compiles(cli):
    page = ROOT / "docs/paper.md"
    exec("\n".join(blocks(page, "python")), {"__name__": "__main__"})
    (command,) = blocks(page, "console")
    assert cli(*command.split()[2:]).status == 0

    paper = Path("votes/paper")
    assert r"\dag" in (paper / "results.tex").read_text().partition("Gain &")[2]
    assert "one voter" in (paper / "ablation.tex").read_text()
    for suffix in ("pdf", "svg"):
        assert (paper / f"figures/ndcg_10_full_by_gender.{suffix}").stat().st_size > 1000
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    (script,) = blocks(page, "sh")
    done = subprocess.run(["sh", "-ec", script], capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout
    assert "Steck" in (paper / "main.bbl").read_text()


def test_the_page_of_commands_is_current():
    page = runpy.run_path(str(ROOT / ".ci/cli_page.py"))["page"]()
    assert (ROOT / "docs/cli.md").read_text(encoding="utf-8") == page, "run `make cli-page`"


def test_the_tables_of_the_findings_are_those_of_the_published_boards(capsys):
    runpy.run_path(str(ROOT / "examples/findings.py"), run_name="__main__")
    winners, agreements = capsys.readouterr().out.strip().split("\n\n")
    page = (ROOT / "docs/findings.md").read_text(encoding="utf-8")
    assert winners in page
    assert agreements in page
