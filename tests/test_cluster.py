import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import BENCH, ROOT, board, wait_until, without_costs, write_suite
from pandas.testing import assert_frame_equal

from recarena.store.records import read_results

distributed = pytest.importorskip("distributed")
DASK = str(Path(sys.executable).with_name("dask"))


@pytest.fixture
def cluster(tmp_path):
    """Starts a real scheduler on loopback, with a worker for each given environment."""
    started = []

    def launch(*arguments, **environment):
        command = [
            DASK,
            *map(str, arguments),
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        started.append(
            psutil.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | environment)
        )
        return started[-1]

    def start(*environments):
        launch("scheduler", "--port", 0, "--scheduler-file", file := tmp_path / "scheduler.json")
        workers = [
            launch(
                "worker",
                "--scheduler-file",
                file,
                "--nthreads",
                1,
                "--name",
                f"w{n}",
                "--local-directory",
                tmp_path / f"w{n}",
                **own,
            )
            for n, own in enumerate(environments)
        ]
        with distributed.Client(scheduler_file=str(file), timeout=120) as client:
            client.wait_for_workers(len(workers), 120)
            return client.scheduler.address, workers

    yield start
    for process in started:
        kill(process)


def kill(process):
    if process.poll() is None:
        for victim in (*process.children(recursive=True), process):
            victim.kill()
        process.wait()


def trials(folder):
    return [
        [(t.params, t.fit.status, t.fit.score) for t in entry.trials]
        for entry in read_results(folder).entries
    ]


def test_a_cluster_that_loses_a_worker_gives_the_local_board(cli, cluster, tmp_path, fits):
    stepper = {
        "model": "stepper",
        "params": {"pause": 0.15},
        "search": {"x": [0.1, 0.3, 0.5, 0.7, 2, 3]},
    }
    models = [stepper, {"model": "faulty", "params": {"fault": "crash"}}]
    suite = write_suite(tmp_path, models=models, tuning={"sampler": "grid"}, seeds=2)
    cli("run", suite, "--out", "local")
    fits()
    address, workers = cluster({}, {})
    with subprocess.Popen([BENCH, "run", suite, "--out", "remote", "--scheduler", address]) as run:
        log = tmp_path / "fits.log"
        wait_until(lambda: log.exists() and len(log.read_text().splitlines()) >= 4)
        kill(workers[0])
        assert run.wait(200) == 1
    assert_frame_equal(
        without_costs(board(tmp_path / "remote")), without_costs(board(tmp_path / "local"))
    )
    assert trials(tmp_path / "remote") == trials(tmp_path / "local")
    assert "pruned" in str(trials(tmp_path / "remote"))


def test_a_worker_with_a_different_plugin_is_reported(cli, cluster, tmp_path):
    plugin = Path(shutil.copytree(ROOT / "tests/doubles", tmp_path / "plugin"))
    with (plugin / "arena_doubles.py").open("a") as source:
        source.write("Stepper.search = {}\n")
    address, _ = cluster({"PYTHONPATH": str(plugin)})
    result = cli(
        "run",
        write_suite(tmp_path, models=["stepper", "pop"]),
        "--out",
        "out",
        "--scheduler",
        address,
    )
    assert (
        result.status,
        "on the worker w0, its plugin is missing, or its code" in result.out,
    ) == (1, True)
    assert board(tmp_path / "out").loc["pop", "status"] == "ok"
