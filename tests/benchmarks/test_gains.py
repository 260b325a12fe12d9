"""`make bench-gains`: what each speed-up of training buys SASRec, on other data than MovieLens-1M."""

import pytest

from recarena import Context
from recarena.execution import machine
from recarena.execution.fitting import epochs
from recarena.execution.jobs import Rules

pytestmark = pytest.mark.gains
RULES = Rules("ranking", ("uniform100",), (), "ndcg@10", liked=3.5, patience=5, refit=False)
UNDONE = {
    "nothing": {},
    "muon": {"optimizer": "adam"},
    "bfloat16": {"precision": "float32"},
    "bfloat16 and oneDNN": {"precision": "float32"},
    "sampled softmax": {"softmax_size": "all"},
}


@pytest.mark.parametrize("undone", UNDONE)
@pytest.mark.parametrize("dataset", ["ml-100k", "amazon-beauty"])
def test_sasrec_without(benchmark, monkeypatch, capsys, arena_of, dataset, undone):
    from recarena_plugins.recbole.sasrec import SASRec

    if "oneDNN" in undone:
        monkeypatch.setattr("recarena.nn.kernels._HAS_ONEDNN", False)
    stage = arena_of().folds[0].tuning
    model = SASRec(epochs=3, **UNDONE[undone])
    curve = benchmark.pedantic(
        list, [epochs(model, stage.known, Context(threads=machine.cores()))], rounds=1
    )
    with capsys.disabled():
        print(
            f"\n{benchmark.name}: validation NDCG@10 {RULES.validate(stage, model):.3f} in {curve[-1][1]:.1f} s"
        )
