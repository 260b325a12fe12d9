"""We remove or replace only what we wrote, and no row of a board vanishes unasked."""

import shutil
import tempfile
from pathlib import Path

import pytest
from helpers import ROOT, board, random_rows, write_suite
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import recarena
from recarena import files

KEY = "0123456789abcdef0123"
# Names that no command needs, so that they must neither stop one nor be touched.
BYSTANDERS = [
    "store/x.joblib",
    "store/notes.model",
    "records/x.parquet",
    "film.partial",
    "store/a.json.partial",
    "downloads/b.partial",
    ".lock",
    "README.md",
]
LOOKALIKES = [
    *(f"leaderboard.{suffix}" for suffix in ("md", "csv", "html", "json", "tex")),
    *(f"store/{KEY}.{kind}" for kind in ("arrays", "meta", "model", "joblib")),
    *("scores.svg", "cost.svg", "run.log", ".recarena", ".recarena.lock", "store/serving.meta"),
    *("records/run.json", f"records/{KEY}.parquet"),
    *("train.csv", "test.csv", "lists.csv", "ratings.svg", "popularity.svg"),
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    recarena.run(write_suite(folder, models=["pop"]), out=folder / "out", quiet=True)
    return folder


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"someone else's {name}")


def are_unchanged(folder, names):
    return all((folder / name).read_text() == f"someone else's {name}" for name in names)


@pytest.mark.parametrize("command", ["run", "report", "split", "recommend", "datasets"])
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lookalikes=st.sets(st.sampled_from(LOOKALIKES), min_size=1, max_size=3))
@example(lookalikes=set())
@example(lookalikes=set(LOOKALIKES))
def test_no_command_touches_someone_elses_files(cli, finished, command, lookalikes):
    out = Path(tempfile.mkdtemp(dir="."))
    plant(out, names := [*BYSTANDERS, *lookalikes])
    arguments = {
        "run": [finished / "suite.yaml", "--out", out],
        "report": [finished / "out", "--out", out],
        "split": [finished / "suite.yaml", "--out", out],
        "recommend": [finished / "out", "--model", "pop", "--out", out / "lists.csv"],
        "datasets": [finished / "suite.yaml", "--plots", out],
    }
    result = cli(command, *arguments[command])
    assert are_unchanged(out, names)
    assert result.status == 0 or any(name in result.err for name in lookalikes)


@pytest.mark.parametrize("name", LOOKALIKES[:17])
def test_a_run_is_refused_by_any_one_file_with_a_name_of_ours(cli, finished, name):
    Path("out").mkdir()
    plant(Path("out"), [name])
    assert cli("run", finished / "suite.yaml", "--out", "out").status == 2
    assert are_unchanged(Path("out"), [name])


def test_a_run_that_was_refused_does_not_make_the_folder_ours(cli, finished, tmp_path):
    assert cli("run", write_suite(tmp_path, models=["kclique"]), "--out", "out").status == 2
    plant(Path("out"), ["leaderboard.md"])
    assert cli("run", finished / "suite.yaml", "--out", "out").status == 2
    assert are_unchanged(Path("out"), ["leaderboard.md"])


def test_files_put_into_a_results_folder_outlast_the_collection_of_the_cache(cli, tmp_path):
    names = [*BYSTANDERS, f"store/{KEY}.arrays", f"store/{KEY}.meta", f"records/{KEY}.parquet"]
    for seed in range(3):
        suite = write_suite(tmp_path, random_rows(seed=seed), models=["pop"])
        assert cli("run", suite, "--out", "out").status == 0
        plant(Path("out"), names if seed == 0 else [])
    assert cli("report", "out", "--out", "out").status == 0
    assert are_unchanged(Path("out"), names)


def test_an_export_is_replaced_until_someone_changes_it(cli, finished):
    def recommend(k):
        return cli("recommend", finished / "out", "--model", "pop", "-k", k, "--out", "lists.csv")

    assert recommend(1).status == 0
    assert recommend(2).status == 0
    with Path("lists.csv").open("a") as file:
        file.write("a note of mine\n")
    assert "lists.csv exists" in recommend(3).err
    assert Path("lists.csv").read_text().endswith("a note of mine\n")


def test_a_run_into_a_published_board_is_refused(cli, finished):
    cli("report", finished / "out", "--out", "ours")
    for folder in ("ours", shutil.copytree(ROOT / "tests/samples/format-1", "released")):
        before = Path(folder, "records/run.json").read_bytes()
        result = cli("run", finished / "suite.yaml", "--only", "pop", "--out", folder)
        assert "holds a published board" in result.err
        assert Path(folder, "records/run.json").read_bytes() == before


def test_a_second_suite_of_the_same_name_may_only_add_to_the_board(cli, tmp_path):
    assert cli("run", write_suite(tmp_path / "a", models=["pop"])).status == 0
    other_rows = write_suite(tmp_path / "b", random_rows(seed=1), models=["pop"])
    for other in (other_rows, write_suite(tmp_path / "c", models=["random"])):
        assert "the board of another suite" in cli("run", other).err
    assert cli("run", write_suite(tmp_path / "d", models=["pop", "random"])).status == 0


def test_added_models_stay_on_the_board_and_in_its_command(cli, tmp_path, fits):
    suite = write_suite(tmp_path, models=["pop"])
    cli("run", suite, "--add", "stepper", "--out", "out")
    cli("run", suite, "--add", "random", "--only", "random", "--out", "out")
    cli("run", suite, "--out", "out")
    assert set(board(tmp_path / "out").index) == {"pop", "stepper", "random"}
    assert len(fits()) == 1
    assert "bench run suite.yaml --add stepper,random\n" in Path("out/leaderboard.md").read_text()


def test_only_keeps_a_failed_row_and_is_refused_where_it_would_lose_rows(cli, tmp_path):
    faulty = {"model": "faulty", "params": {"fault": "raise"}}
    suite = write_suite(tmp_path, models=["pop", "random", faulty])
    cli("run", suite, "--out", "out")
    cli("run", suite, "--only", "pop", "--out", "out")
    assert len(board(tmp_path / "out")) == 3
    shutil.rmtree("out/store")
    assert (
        "would take random off the board" in cli("run", suite, "--only", "pop", "--out", "out").err
    )
    assert len(board(tmp_path / "out")) == 3


def test_report_replaces_a_board_only_with_one_that_has_its_rows(cli, finished, tmp_path):
    cli("run", write_suite(tmp_path, models=["pop", "random"]), "--out", "both")
    assert cli("report", finished / "out", "--out", "published").status == 0
    assert cli("report", "both", "--out", "published").status == 0
    assert "lacks: random" in cli("report", finished / "out", "--out", "published").err
    assert "working folder" in cli("report", "published", "--out", "both").err


def test_a_table_that_another_program_holds_open_does_not_stop_the_run(cli, tmp_path, monkeypatch):
    write = files.write

    def as_on_windows(path, content):
        if path.name == "leaderboard.csv":
            raise PermissionError(13, "The process cannot access the file")
        write(path, content)

    monkeypatch.setattr(files, "write", as_on_windows)
    result = cli("run", write_suite(tmp_path, models=["pop"]), "--out", "out")
    assert result.status == 0
    assert result.err.count("leaderboard.csv is out of date") == 1
    assert "| pop" in Path("out/leaderboard.md").read_text()
