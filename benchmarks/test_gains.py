"""`make bench-gains`: what each speed-up of training buys SASRec, on data that its defaults were not tuned on."""

import pytest

from recarena import Context
from recarena.evaluation.metrics import Metric
from recarena.evaluation.tasks import PLAIN, evaluate_ranking
from recarena.registry import Registry
from recarena.running import machine
from recarena.running.arena import Arena
from recarena.running.fitting import epochs
from recarena.running.suite import Suite

pytestmark = pytest.mark.gains
UNDONE = {
    "nothing": {},
    "muon": {"optimizer": "adam", "layer_rate": 0.15},
    "bfloat16": {"precision": "float32"},
    "bfloat16 and oneDNN": {"precision": "float32"},
    "sampled softmax": {"softmax_size": "all"},
}


@pytest.mark.parametrize("undone", UNDONE)
@pytest.mark.parametrize("dataset", ["ml-100k", "amazon-beauty"])
def test_sasrec_without(benchmark, monkeypatch, capsys, dataset, undone):
    from recarena_plugins.recbole.sasrec import SASRec

    if "oneDNN" in undone:
        monkeypatch.setattr("recarena.nn.kernels._HAS_ONEDNN", False)
    stage = Arena.of(Suite(dataset=dataset, models=["sasrec"], candidates=["uniform100"]), Registry()).folds[0].tuning
    model = SASRec(epochs=3, **UNDONE[undone])
    curve = benchmark.pedantic(list, [epochs(model, stage.known, Context(threads=machine.cores()))], rounds=1)
    results = evaluate_ranking(model, stage.known, stage.holdout, "uniform100", ["ndcg@10"], {})
    figure = Metric.parse("ndcg@10").figure(results[PLAIN]["ndcg@10"])
    with capsys.disabled():
        print(f"\n{benchmark.name}: validation NDCG@10 {figure:.3f} in {curve[-1][1]:.1f} s")
