"""Whole commands, and the same work through the Python API."""

from pathlib import Path

import pytest
from commands import bench, write_suite

import recarena

pytestmark = pytest.mark.draws  # a user's run draws, so its time counts

POP = {"candidates": ["uniform100", "full"], "models": ["pop"]}
PUBLISHED = Path(__file__).parents[2] / "results/published"


@pytest.fixture
def suite(dataset, tmp_path):
    return write_suite(tmp_path, dataset=dataset, **POP)


@pytest.mark.parametrize("command", ["--help", "models"])
def test_start_up(benchmark, command):
    benchmark.pedantic(bench, [command], rounds=5)


def test_run_pop(benchmark, suite, new_folder):
    benchmark.pedantic(lambda: bench("run", suite, "--out", new_folder()), rounds=3)


def test_run_pop_from_python(benchmark, dataset, new_folder):
    def run():
        recarena.run(dataset=dataset, out=new_folder(), quiet=True, **POP)

    benchmark.pedantic(run, rounds=3)


def test_split(benchmark, suite, new_folder):
    benchmark.pedantic(lambda: bench("split", suite, "--out", new_folder()), rounds=1)


def test_describe(benchmark, dataset):
    benchmark.pedantic(bench, ["datasets", dataset], rounds=1)


def test_recommend_to_all_users(benchmark, suite, tmp_path):
    bench("run", suite, "--out", tmp_path / "out")
    arguments = ["recommend", tmp_path / "out", "--model", "pop", "--out", tmp_path / "lists.csv"]
    benchmark.pedantic(bench, arguments, rounds=1)


@pytest.mark.parametrize("board", ["surprise_ml100k", "ml1m_sequential"])
def test_report(benchmark, board, new_folder):
    benchmark.pedantic(lambda: bench("report", PUBLISHED / board, "--out", new_folder()), rounds=3)
