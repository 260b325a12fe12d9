import os

import pytest

from recarena.testing import check_model
from recarena_plugins.models import MODELS

ONE_OF_EACH_KIND = ("lightgcn", "multivae", "admmslim", "stamp", "bert4rec", "fm")
SHORT = {
    "sasrec": {"epochs": 4},
    "gru4rec": {"epochs": 4},
    "caser": {"epochs": 4},
    "hstu": {"epochs": 4},
    "mbt4r": {"epochs": 3, "max_length": 8},
    "transformer_kmeans": {"epochs": 3, "inner_size": 32, "batch_size": 128},
    "bert4rec": {"epochs": 2, "max_length": 6},
    "stamp": {"epochs": 3},
    "fm": {"epochs": 8},
}


@pytest.mark.parametrize(
    "spec",
    [
        s
        for s in MODELS
        if "adapted" not in s.target
        or s.name in ONE_OF_EACH_KIND
        or os.environ.get("CHECK_ALL_MODELS")
    ],
    ids=lambda spec: spec.name,
)
def test_a_built_in_model_keeps_the_contract(spec):
    if spec.name == "xgboost":
        pytest.importorskip("xgboost")
    check_model(spec, params=SHORT.get(spec.name))
