"""What a neural job costs besides its training, and beside another process."""

import subprocess
import sys

import pandas as pd
import pytest
from commands import BENCH, ONE_CORE, measured, write_suite


@pytest.fixture
def run(new_folder, tmp_path):
    """Gives the row of a board with one model, and the cost of its command."""

    def call(dataset, model):
        out = new_folder()
        suite = write_suite(tmp_path, dataset=dataset, candidates="full", models=[model])
        cost = measured(BENCH, "run", suite, "--out", out)
        return pd.read_csv(out / "leaderboard.csv").iloc[0], cost

    return call


@pytest.mark.parametrize("dataset", ["amazon-beauty", "amazon-toys"])
def test_the_share_of_a_command_that_is_neither_training_nor_the_test(
    benchmark, capsys, monkeypatch, run, dataset
):
    for name, value in ONE_CORE.items():
        monkeypatch.setenv(name, value)
    row, cost = benchmark.pedantic(
        run, [dataset, {"model": "sasrec", "params": {"epochs": 10}}], rounds=1
    )
    rest = cost.core_seconds - row["fit_seconds"] - row["score_seconds"]
    with capsys.disabled():
        print(f"\n{benchmark.name}: {rest:.1f} of {cost.core_seconds:.1f} core-seconds")


@pytest.mark.parametrize(
    ("dataset", "name"), [("ml-100k", "sasrec"), ("amazon-toys", "gru4rec"), ("gowalla", "ials")]
)
def test_a_fit_beside_a_busy_process(benchmark, capsys, run, dataset, name):
    model = {"model": name, "params": {} if name == "ials" else {"epochs": 3}}
    alone, _ = run(dataset, model)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside, _ = benchmark.pedantic(run, [dataset, model], rounds=1)
        finally:
            busy.kill()
    with capsys.disabled():
        print(
            f"\n{benchmark.name}: {beside['fit_seconds']:.1f} s, alone {alone['fit_seconds']:.1f} s"
        )
