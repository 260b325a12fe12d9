"""`make bench-gains`: what each speed-up of training buys SASRec, away from MovieLens-1M."""

import time

import pytest
from helpers import make

from recarena import Context
from recarena.execution import machine
from recarena.execution.fitting import epochs
from recarena.execution.jobs import Validation

pytestmark = pytest.mark.gains

PARAMS_WITHOUT = {
    "nothing": {},
    "muon": {"optimizer": "adam"},
    "bfloat16": {"precision": "float32"},
    "sampled softmax": {"softmax_size": "all"},
}


@pytest.mark.parametrize("speed_up", PARAMS_WITHOUT)
@pytest.mark.parametrize("dataset", ["ml-100k", "amazon-beauty"])
def test_sasrec_without(benchmark, capsys, experiment_for, dataset, speed_up):
    experiment = experiment_for("ranking")
    stage = experiment.folds[0].tuning
    model = make("sasrec", epochs=3, **PARAMS_WITHOUT[speed_up])
    training = epochs(model, stage.known, Context(threads=machine.cores()))

    started = time.perf_counter()
    benchmark.pedantic(list, [training], rounds=1)
    seconds = time.perf_counter() - started

    protocol = experiment.protocol
    validation = Validation(protocol.task, "uniform100", protocol.main_metric, patience=1)
    score = validation.score(stage, model)
    with capsys.disabled():
        print(f"\n{benchmark.name}: validation NDCG@10 {score:.3f} in {seconds:.1f} s")
