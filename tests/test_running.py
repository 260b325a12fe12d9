import errno
import os
import random
import shutil
import signal
import subprocess
import time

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

needs_posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals or limits")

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


@needs_posix
def test_each_faulty_model_fails_alone_with_its_cause(cli, tmp_path):
    faulty = [{"model": "faulty", "name": fault, "params": {"fault": fault}} for fault in FAULTS]
    suite = write_suite(tmp_path, models=[*faulty, "unimportable", "pop"], time_limit=1)
    out = tmp_path / "out"
    result = cli("run", suite, "--out", out, "--workers", 1)
    assert result.status == 1
    assert "Traceback" not in result.err
    rows = board(out)
    assert rows.loc["pop", "status"] == "ok"
    for name, cause in (FAULTS | {"unimportable": "no_such_module"}).items():
        assert rows.loc[name, "status"] == "failed"
        assert cause in rows.loc[name, "reason"]
    assert "the gears slipped" in (out / "leaderboard.md").read_text("utf-8")
    assert "in fit" in (out / "run.log").read_text("utf-8")


def test_a_model_that_would_not_fit_in_memory_is_skipped_and_the_rest_run(monkeypatch):
    monkeypatch.setattr("recarena.execution.machine.memory", lambda: 2**30)
    rows = pd.DataFrame({"user": np.arange(30_000) // 10, "item": np.arange(30_000)})
    models = [{"model": "ease", "params": {"neighbours": "all"}}, "itemknn"]
    result = recarena.run(rows, models=models, candidates="uniform10", out="out", workers=1)
    result = result.set_index("model")
    assert result["status"].to_dict() == {"ease": "skipped", "itemknn": "ok"}
    assert "will not fit in memory" in result.loc["ease", "reason"]


def test_a_change_reruns_only_what_depends_on_it(cli, tmp_path, fits):
    rows = random_rows()
    rows["time"] = np.arange(len(rows))

    def run(rows=rows, fixed_x=0.2, searched_x=0.4, seeds=(7,), only=""):
        """Returns the fits that it took, as (x, seed). Trials have the seed 0."""
        fixed = {"model": "stepper", "name": "fixed", "params": {"x": fixed_x}}
        tuned = {"model": "stepper", "name": "tuned", "search": {"x": [searched_x]}}
        settings = {"models": [fixed, tuned], "tuning": {"sampler": "grid"}, "seeds": list(seeds)}
        suite = write_suite(tmp_path, rows, **settings)
        assert cli("run", suite, "--out", "out", "--only", only, "--workers", 1).status == 0
        return fits()

    def with_another_rating(row):
        changed = rows.copy()
        changed.loc[row, "rating"] = 0
        return changed

    assert run() == [(0.2, 7), (0.4, 0), (0.4, 7), (0.9, 0)]
    assert run(rows.sample(frac=1, random_state=0)) == []
    assert run(fixed_x=0.1) == [(0.1, 7)]
    assert run(searched_x=0.8) == [(0.8, 0), (0.8, 7)]
    assert run(seeds=[7, 8]) == [(0.2, 8), (0.4, 8)]

    test_row = 11
    assert run(with_another_rating(test_row)) == [(0.2, 7), (0.4, 7)]
    run()
    training_row = 0
    assert run(with_another_rating(training_row), only="fixed") == [(0.2, 7)]
    assert list(board(tmp_path / "out").index) == ["fixed"]  # the other's row would be stale
    assert run(only="fixed") == []
    assert set(board(tmp_path / "out").index) == {"fixed", "tuned"}
    assert {path.name for path in tmp_path.iterdir()} == {"out", "ratings.csv", "suite.yaml"}


def test_an_edit_to_a_plugins_source_reruns_it(tmp_path, fits, monkeypatch):
    plugin = shutil.copytree(ROOT / "tests/doubles", tmp_path / "plugin")
    monkeypatch.setenv("PYTHONPATH", str(plugin), prepend=os.pathsep)
    suite = write_suite(tmp_path, models=["stepper", "pop"])
    bench("run", suite, "--workers", 1)
    fits()
    source = plugin / "arena_doubles.py"
    source.write_text(source.read_text().replace("x: float = 0.9", "x: float = 0.25"))
    assert "1 finished job reused" in bench("run", suite, "--workers", 1).err
    assert fits() == [(0.25, 0)]


def test_the_fingerprint_of_code_follows_imports_and_nothing_else(tmp_path, monkeypatch):
    package = tmp_path / "family"
    package.mkdir()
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


def stop_a_run(suite, stop, log, delay):
    """Send a signal `delay` seconds after the first fit starts, and wait for every process to end.

    Returns:
        The exit status, and the text of stderr.
    """
    process = psutil.Popen(
        [BENCH, "run", suite, "--out", "out", "--workers", "2"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(log.exists)
    time.sleep(delay)
    workers = process.children(recursive=True)
    if stop == signal.SIGINT:
        os.killpg(process.pid, stop)  # Ctrl-C reaches the workers too
    else:
        process.send_signal(stop)
    _, errors = process.communicate(timeout=60)
    wait_until(lambda: all(map(is_gone, workers)), seconds=20)
    return process.returncode, errors.decode()


@needs_posix
def test_kills_at_random_moments_lose_no_finished_job_and_leave_no_worker(cli, tmp_path, fits):
    stepper = {"model": "stepper", "params": {"pause": 0.1}}
    suite = write_suite(tmp_path, models=[stepper], tuning={"trials": 14}, seeds=3)
    cli("run", suite, "--out", "unbroken", "--workers", 2)
    most_fits_left = len(fits())

    out = tmp_path / "out"
    rng = random.Random(0)
    written_at = {}
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        status, errors = stop_a_run(suite, stop, tmp_path / "fits.log", rng.uniform(0.1, 0.35))
        assert status != 0  # it was stopped before its end
        if stop == signal.SIGINT:
            assert status == 130
            assert "Traceback" not in errors
            assert "resumes" in errors
        for path in out.glob("store/*.meta"):
            written_at.setdefault(path, path.stat().st_mtime_ns)
        most_fits_left -= len(fits()) - 2  # each kill may waste the two fits that were running

    (out / "store/.0123456789abcdef.recarena-partial").write_text('{"fit": {"sta')
    assert cli("run", suite, "--out", out, "--workers", 1).status == 0
    assert len(fits()) <= most_fits_left
    written_at.pop(out / "store/serving.meta", None)  # every run writes this one
    assert {path: path.stat().st_mtime_ns for path in written_at} == written_at
    assert_frame_equal(without_costs(board(out)), without_costs(board(tmp_path / "unbroken")))
    assert not list(out.rglob("*partial"))


def test_a_second_run_in_one_folder_is_refused(tmp_path):
    with claim(tmp_path / "out"):
        result = bench("run", write_suite(tmp_path, models=["pop"]), "--out", "out")
    assert result.status == 2
    assert "another run is writing" in result.err


@needs_posix
def test_a_full_disk_gets_a_clear_message_and_earlier_results_stay_whole(cli, tmp_path):
    import resource

    def limit_the_size_of_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    suite = write_suite(tmp_path, models=["stepper"])
    out = tmp_path / "out"
    cli("run", suite, "--out", out)
    before = board(out)
    write_suite(tmp_path, random_rows(n_users=500), models=["stepper"])
    result = bench("run", suite, "--out", out, preexec_fn=limit_the_size_of_files)
    assert result.status == 2
    assert "the disk is full" in result.err
    assert_frame_equal(board(out), before)
    assert cli("recommend", out, "--model", "stepper", "--user", "1").status == 0
    assert not list(out.rglob("*partial"))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "board.md"
    files.write(path, "whole")
    with pytest.raises(OSError, match=r"board\.md"), files.replacing(path) as scratch:
        scratch.write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "whole"


def test_the_board_is_rewritten_as_each_model_finishes(tmp_path):
    suite = write_suite(tmp_path, models=["pop", {"model": "faulty", "params": {"fault": "hang"}}])
    out = tmp_path / "out"
    command = [BENCH, "run", suite, "--out", out, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: (out / "leaderboard.csv").exists() and len(board(out)) > 0)
            assert process.poll() is None
        finally:
            process.kill()
    assert list(board(out).index) == ["pop"]


def test_folds_are_tuned_apart_and_pooled():
    rows = random_rows()
    result = recarena.run(
        rows,
        task="rating",
        split={"method": "kfold", "folds": 3},
        models=["global_mean", "biases"],
        tuning=2,
        refit=True,
        out="out",
        workers=1,
    )
    result = result.set_index("model")
    assert result.loc["global_mean", "rmse"] == pytest.approx(rows["rating"].std(ddof=0), abs=0.01)
    assert len(result.loc["biases", "params"]) == 3
