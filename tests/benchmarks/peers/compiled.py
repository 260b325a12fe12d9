"""`python compiled.py NAME FOLDER`, in the environment of irspack, rusket and implicit.

FOLDER holds the files of `bench split`. A result is a line of JSON with the test's Recall@20,
from a fit on the training and validation rows.
"""

import json
import sys
from functools import partial
from time import process_time

import irspack
import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

FACTORS = 64
# Each ALS minimises the loss of RecArena's default `ials`, so only the solvers differ.
L2 = 30.0
CONFIDENCE = 3.0
ALS_EPOCHS = (2, 3, 4, 6, 8, 12, 16)
BPR_EPOCHS = (10, 20, 40, 80, 160, 320)


def read_parts(folder):
    """The training, validation and test rows, as matrices of users by items."""
    tables = [pd.read_csv(f"{folder}/{part}.csv") for part in ("train", "valid", "test")]
    users, items = (pd.Index(pd.concat(tables)[role].unique()) for role in ("user", "item"))
    matrices = []
    for table in tables:
        cells = users.get_indexer(table["user"]), items.get_indexer(table["item"])
        matrices.append(csr_matrix((np.ones(len(table)), cells), (len(users), len(items))))
    return matrices


def recall(model, test):
    return irspack.Evaluator(test, cutoff=20).get_score(model)["recall"]


def tune(recommender, train, valid, test):
    """irspack's own tuning, with its default search space."""
    evaluator = irspack.Evaluator(valid, cutoff=20, target_metric="recall")
    params, _ = recommender.tune(train, evaluator, n_trials=20, tuning_random_seed=0)
    model = recommender(train + valid, **params).learn()
    print(json.dumps({"figure": recall(model, test), "params": params}), flush=True)


class Factors(irspack.BaseRecommender):
    """Lets irspack score another library's factors."""

    def __init__(self, known, users, items):
        super().__init__(known)
        self.users = np.asarray(users)
        self.items = np.asarray(items)

    def _learn(self):
        pass

    def get_score(self, user_indices):
        return self.users[user_indices] @ self.items.T


def lengthen(fit, all_epochs, train, valid, test):
    """Fit afresh for more and more epochs. Scoring is off the clock."""
    known = (train + valid).astype(np.float32)
    for epochs in all_epochs:
        started = process_time()
        users, items = fit(known, epochs)
        seconds = process_time() - started
        figure = recall(Factors(known, users, items), test)
        print(json.dumps({"figure": figure, "seconds": seconds, "epochs": epochs}), flush=True)


def irspack_als(known, epochs):
    loss = {"loss_type": "ORIGINAL", "alpha0": 1.0, "nu": 0.0, "reg": L2}
    weights = known * (CONFIDENCE - 1)
    model = irspack.IALSRecommender(weights, FACTORS, train_epochs=epochs, **loss).learn()
    return model.get_user_embedding(), model.get_item_embedding()


def rusket_als(known, epochs):
    import rusket

    model = rusket.ALS(FACTORS, L2, CONFIDENCE - 1, epochs).fit(known)
    return model.user_factors, model.item_factors


def implicit_als(known, epochs):
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(FACTORS, L2, CONFIDENCE, iterations=epochs, random_state=0)
    model.fit(known, show_progress=False)
    return model.user_factors, model.item_factors


def rusket_bpr(known, epochs):
    import rusket

    model = rusket.BPR(FACTORS, iterations=epochs).fit(known)
    return model.user_factors, model.item_factors


def implicit_bpr(known, epochs):
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    model = BayesianPersonalizedRanking(FACTORS, iterations=epochs, random_state=0)
    model.fit(known, show_progress=False)
    return model.user_factors, model.item_factors


PEERS = {
    "tune_ials": partial(tune, irspack.IALSRecommender),
    "tune_itemknn": partial(tune, irspack.CosineKNNRecommender),
    "tune_ease": partial(tune, irspack.DenseSLIMRecommender),
    "irspack_als": partial(lengthen, irspack_als, ALS_EPOCHS),
    "rusket_als": partial(lengthen, rusket_als, ALS_EPOCHS),
    "implicit_als": partial(lengthen, implicit_als, ALS_EPOCHS),
    "rusket_bpr": partial(lengthen, rusket_bpr, BPR_EPOCHS),
    "implicit_bpr": partial(lengthen, implicit_bpr, BPR_EPOCHS),
}

if __name__ == "__main__":
    name, folder = sys.argv[1:]
    PEERS[name](*read_parts(folder))
