"""One row's time, memory or failure is its own, and the machine's limits are respected."""

import os
import subprocess
from pathlib import Path

import pytest
import torch
from helpers import BENCH, bench, board, experiment, fitted, random_rows, write_suite

import recarena
from recarena import Context, Model
from recarena.execution import machine
from recarena.execution.environment import environment
from recarena.execution.pool import worker_contexts
from recarena.store.cache import Cache
from recarena.store.pickles import freeze, thaw
from recarena.suite.request import Request


def run(models, **settings):
    rows = recarena.run(random_rows(), models=models, out="out", quiet=True, **settings)
    return rows.set_index("model")


def test_a_row_does_not_inherit_the_memory_that_another_left_behind():
    hoarder = {"model": "faulty", "name": "hoarder", "params": {"fault": "hoard"}}
    peaks = run([hoarder, "faulty"], workers=1)["peak_mb"]
    assert peaks["hoarder"] > peaks["faulty"] + 150


def test_a_failing_reranker_fails_only_its_own_row_and_has_its_own_time():
    faults = ["raise", "crash", "slow"]
    rerank = [{"reranker": "spoiler", "name": name, "params": {"fault": name}} for name in faults]
    rows = run([{"model": "pop", "rerank": [*rerank, "unimportable"]}])
    assert rows["status"].to_dict() == {
        "pop": "ok",
        "pop + slow": "ok",
        "pop + raise": "failed",
        "pop + crash": "failed",
        "pop + unimportable": "failed",
    }
    assert "the order was lost" in rows.loc["pop + raise", "reason"]
    assert "crashed" in rows.loc["pop + crash", "reason"]
    assert rows.loc["pop + slow", "score_seconds"] >= rows.loc["pop", "score_seconds"] + 0.2


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot interrupt an epoch")
def test_the_best_epoch_stands_when_time_runs_out_until_the_limit_is_raised(fits):
    stalls = {"model": "stepper", "name": "stalls", "params": {"epochs": 4, "stall": 2.5}}
    rows = run([stalls, "stepper"], time_limit=1)
    assert rows.loc["stalls", "ndcg@10"] == rows.loc["stepper", "ndcg@10"]
    assert rows.loc["stalls", "reason"] == "cut short by the time limit"
    assert "time limit" not in rows.loc["stepper", "reason"]
    assert "stalls (cut short)" in Path("out/leaderboard.md").read_text()
    fits()
    assert "time limit" not in run([stalls, "stepper"], time_limit=60).loc["stalls", "reason"]
    assert len(fits()) == 1


@pytest.mark.parametrize(
    ("device", "workers", "expected"),
    [
        ("cuda", None, ["cuda:0", "cuda:1"]),
        ("cuda", 3, ["cuda:0", "cuda:1", "cuda:0"]),
        ("cuda:1", None, ["cuda:1"]),
        ("mps", None, ["mps"]),
    ],
)
def test_each_gpu_gets_one_worker_unless_more_are_asked_for(monkeypatch, device, workers, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    monkeypatch.setattr(machine, "cores", lambda: 16)
    contexts = worker_contexts(Request(device=device, workers=workers), most=99)
    assert [context.device for context in contexts] == expected


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_gpus_are_counted_without_torch(tmp_path, monkeypatch):
    tool = tmp_path / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho 'GPU 0: A (UUID: a)'\necho 'GPU 1: B (UUID: b)'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert machine.gpus() == 2


@pytest.mark.parametrize(
    ("cgroups", "limits", "slurm"),
    [
        ("0::/job/step", {"job/memory.max": 2**30, "job/step/memory.max": "max"}, {}),
        ("3:cpu:/\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": 2**30}, {}),
        ("", {}, {"SLURM_MEM_PER_NODE": "1024"}),
        ("", {}, {"SLURM_MEM_PER_CPU": "256", "SLURM_CPUS_ON_NODE": "4"}),
    ],
)
def test_a_memory_limit_sets_the_workers_and_their_guard(
    tmp_path, monkeypatch, cgroups, limits, slurm
):
    for name, content in {"own": cgroups, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    for name, value in slurm.items():
        monkeypatch.setenv(name, value)
    assert [context.memory for context in worker_contexts(Request(), most=99)] == [2**30]


def test_a_model_pickled_on_a_gpu_is_served_without_one(monkeypatch):
    data = experiment(random_rows())
    train = data.folds[0].tuning.known
    model = fitted("bpr", data, epochs=1)
    expected = model.score_all(train.by_user)
    context = Context(device="cuda:3")
    model.device = torch.device(context.device)
    model.name_of_device = context.device
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: context.device)
        pickled = freeze(model, train, context)
    served = thaw(pickled, train)
    assert isinstance(served, Model)
    assert served.name_of_device == "cpu"
    assert (served.score_all(train.by_user) == expected).all()


def test_letters_that_the_console_lacks_stop_nothing_and_lists_stay_utf_8(tmp_path):
    rows = random_rows().assign(item=lambda table: "映画" + table["item"])
    suite = write_suite(tmp_path, rows, models=[{"model": "pop", "name": "Модель"}])
    console = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "errors": "replace"}
    assert bench("run", suite, "--out", "out", **console).status == 0
    assert bench("recommend", "out", "--model", "Модель", "--user", 1, **console).status == 0
    assert "映画" in bench("recommend", "out", "--model", "Модель", **console).out


@pytest.mark.skipif(os.name == "nt", reason="it needs a POSIX shell")
def test_a_run_with_stdout_closed_finishes_and_leaves_no_warning(tmp_path):
    suite = write_suite(tmp_path, models=["itemknn"])  # its library makes a semaphore
    command = ["sh", "-c", '"$0" run "$1" --out out >&-', BENCH, suite]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert done.stderr.splitlines()[-1].startswith("itemknn, seed 0: validation")
    assert board(tmp_path / "out").loc["itemknn", "status"] == "ok"


@pytest.mark.parametrize(("free_cores", "policy"), [(3.9, None), (3.0, "PASSIVE")])
def test_threads_sleep_as_they_wait_only_on_a_busy_machine(
    monkeypatch, tmp_path, free_cores, policy
):
    monkeypatch.setattr(machine, "free_cores", lambda: free_cores)
    assert environment(Context(threads=4), Cache(tmp_path)).get("OMP_WAIT_POLICY") == policy
