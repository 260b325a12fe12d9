import errno
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import BENCH, ROOT, bench, board, random_rows, wait_until, without_costs, write_suite
from pandas.testing import assert_frame_equal

import recarena
from recarena import files
from recarena.store.fingerprints.code import CodeReader
from recarena.store.folder import claim

FAULTS = {
    "raise": "RuntimeError: the gears slipped",
    "exit": "SystemExit",
    "crash": "SIGSEGV",
    "killed": "out of memory",
    "hang": "time limit of 1 s",
    "memory": "MemoryError",
    "write": "read-only",
    "undefined": "NaN",
    "inf": "infinite",
    "shape": "shape",
}


def test_each_faulty_model_fails_alone_with_its_cause(tmp_path):
    faulty = [{"model": "faulty", "name": fault, "params": {"fault": fault}} for fault in FAULTS]
    result = bench(
        "run",
        write_suite(tmp_path, models=[*faulty, "unimportable", "pop"], time_limit=1),
        "--out",
        "out",
    )
    rows = board(tmp_path / "out")
    assert result.status == 1
    assert rows["status"].to_dict() == dict.fromkeys([*FAULTS, "unimportable"], "failed") | {
        "pop": "ok"
    }
    for name, cause in (FAULTS | {"unimportable": "no_such_module"}).items():
        assert cause in rows.loc[name, "reason"]
    assert "the gears slipped" in (tmp_path / "out/leaderboard.md").read_text()
    assert "in fit" in (tmp_path / "out/run.log").read_text()


def test_a_model_that_would_not_fit_in_memory_is_skipped_and_the_rest_run():
    rows = pd.DataFrame({"user": np.arange(300_000) // 10, "item": np.arange(300_000)})
    result = recarena.run(
        rows, models=["ease", "itemknn", "pop"], candidates="uniform10", out="out"
    ).set_index("model")
    assert result["status"].to_dict() == {"ease": "skipped", "itemknn": "ok", "pop": "ok"}
    assert "will not fit in memory" in result.loc["ease", "reason"]


def test_a_change_reruns_only_what_depends_on_it(cli, tmp_path, fits):
    rows = random_rows().assign(time=lambda table: np.arange(len(table)))

    def run(rows=rows, x=0.2, space=(0.4,), *flags, **settings):
        models = [
            {"model": "stepper", "name": "fixed", "params": {"x": x}},
            {"model": "stepper", "name": "tuned", "search": {"x": list(space)}},
        ]
        suite = write_suite(
            tmp_path,
            rows,
            models=models,
            **{"tuning": {"sampler": "grid"}, "seeds": [7]} | settings,
        )
        assert cli("run", suite, "--out", "out", *flags).status == 0
        return fits()

    assert run() == [(0.2, 7), (0.4, 0), (0.4, 7), (0.9, 0)]
    assert run(rows.sample(frac=1, random_state=0)) == []
    assert run(x=0.1) == [(0.1, 7)]
    assert run(space=(0.8,)) == [(0.8, 0), (0.8, 7)]
    assert run(seeds=[7, 8]) == [(0.2, 8), (0.4, 8)]
    a_test_row, a_training_row = rows.copy(), rows.copy()
    a_test_row.loc[11, "rating"] = a_training_row.loc[0, "rating"] = 0
    assert run(a_test_row) == [(0.2, 7), (0.4, 7)]
    run()
    assert run(a_training_row, 0.2, (0.4,), "--only", "fixed") == [(0.2, 7)]
    assert list(board(tmp_path / "out").index) == ["fixed"]  # the other's row would be stale
    assert run(rows, 0.2, (0.4,), "--only", "fixed") == []
    assert set(board(tmp_path / "out").index) == {"fixed", "tuned"}
    assert {path.name for path in tmp_path.iterdir()} == {"out", "ratings.csv", "suite.yaml"}


def test_an_edit_to_a_plugins_source_reruns_it(tmp_path, fits, monkeypatch):
    plugin = Path(shutil.copytree(ROOT / "tests/doubles", tmp_path / "plugin"))
    monkeypatch.setenv("PYTHONPATH", str(plugin))
    suite = write_suite(tmp_path, models=["stepper", "pop"])
    bench("run", suite)
    fits()
    source = plugin / "arena_doubles.py"
    source.write_text(source.read_text().replace("x: float = 0.9", "x: float = 0.25"))
    assert "1 finished job reused" in bench("run", suite).err
    assert fits() == [(0.25, 0)]


def test_the_fingerprint_of_code_follows_imports_and_nothing_else(tmp_path, monkeypatch):
    (package := tmp_path / "family").mkdir()
    sources = {
        "__init__": "",
        "model": "def fit():\n    from . import layers",
        "layers": "from .deep import x",
        "deep": "",
        "other": "",
    }
    for name, text in sources.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    before = CodeReader().read("family.model:Model")
    (package / "other.py").write_text("x = 1")
    assert CodeReader().read("family.model:Model") == before
    (package / "deep.py").write_text("x = 1")
    assert CodeReader().read("family.model:Model") != before


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kills_at_random_moments_lose_no_finished_job_and_leave_no_worker(tmp_path, fits):
    models = [{"model": "stepper", "params": {"pause": 0.1}}, "pop"]
    suite, rng = (
        write_suite(tmp_path, models=models, tuning={"trials": 14}, seeds=3),
        random.Random(0),
    )
    bench("run", suite, "--out", "unbroken")
    n_jobs, stored = len(fits()), {}
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        process = psutil.Popen(
            [BENCH, "run", suite, "--out", "out", "--workers", "2"],
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        wait_until((tmp_path / "fits.log").exists)
        time.sleep(rng.uniform(0.1, 0.7))
        workers = process.children(recursive=True)
        os.killpg(process.pid, stop) if stop == signal.SIGINT else process.send_signal(stop)
        errors = process.communicate(timeout=60)[1].decode()
        wait_until(lambda workers=workers: all(map(is_gone, workers)), 20)
        if stop == signal.SIGINT:
            assert (process.returncode, "Traceback" in errors, "resumes" in errors) == (
                130,
                False,
                True,
            )
        stored |= {
            path: path.stat().st_mtime_ns
            for path in (tmp_path / "out/store").glob("*.meta")
            if path not in stored
        }
        n_jobs -= len(fits()) - 2  # each kill may waste the two fits that were running
    (tmp_path / "out/store/.0123456789abcdef.recarena-partial").write_text('{"fit": {"sta')
    assert bench("run", suite, "--out", "out").status == 0
    assert len(fits()) <= n_jobs
    assert all(
        path.stat().st_mtime_ns == moment
        for path, moment in stored.items()
        if path.stem != "serving"
    )
    assert_frame_equal(
        without_costs(board(tmp_path / "out")), without_costs(board(tmp_path / "unbroken"))
    )
    assert not list((tmp_path / "out").rglob("*partial"))


def test_a_second_run_in_one_folder_is_refused(tmp_path):
    with claim(tmp_path / "out"):
        result = bench("run", write_suite(tmp_path, models=["pop"]), "--out", "out")
    assert (result.status, "another run is writing" in result.err) == (2, True)


def test_a_full_disk_gets_a_clear_message_and_earlier_results_stay_whole(tmp_path, fits):
    suite = write_suite(tmp_path, models=["stepper"])
    bench("run", suite, "--out", "out")
    before = board(tmp_path / "out")
    write_suite(tmp_path, random_rows(n_users=500), models=["stepper"])
    result = bench(
        "run",
        suite,
        "--out",
        "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2),
    )
    assert (result.status, "the disk is full" in result.err) == (2, True)
    assert_frame_equal(board(tmp_path / "out"), before)
    assert bench("recommend", "out", "--model", "stepper", "--user", "1").status == 0
    assert not list((tmp_path / "out").rglob("*partial"))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    files.write(path := tmp_path / "board.md", "whole")
    with pytest.raises(OSError, match=r"board\.md"), files.replacing(path) as scratch:
        scratch.write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("board.md", "whole")]


def test_the_board_is_rewritten_as_each_model_finishes(tmp_path):
    suite = write_suite(tmp_path, models=["pop", {"model": "faulty", "params": {"fault": "hang"}}])
    with subprocess.Popen(
        [BENCH, "run", suite, "--out", "out"], stderr=subprocess.DEVNULL
    ) as process:
        try:
            wait_until(
                lambda: (tmp_path / "out/leaderboard.csv").exists() and len(board(tmp_path / "out"))
            )
            assert process.poll() is None
        finally:
            process.kill()
    assert list(board(tmp_path / "out").index) == ["pop"]


def test_folds_are_tuned_apart_and_pooled():
    settings = {
        "task": "rating",
        "split": {"method": "kfold", "folds": 3},
        "tuning": 2,
        "refit": True,
    }
    rows = random_rows()
    result = recarena.run(rows, models=["global_mean", "biases"], out="out", **settings).set_index(
        "model"
    )
    assert result.loc["global_mean", "rmse"] == pytest.approx(rows["rating"].std(ddof=0), abs=0.01)
    assert len(result.loc["biases", "params"]) == 3
