"""A model's fast way to score every item gives the scores of its plain way."""

import numpy as np
import pytest
import torch
from helpers import experiment, fitted, with_features
from torch import nn
from torch.testing import assert_close

from recarena.testing import planted
from recarena_plugins import all_pairs

PLANTED = experiment(with_features(planted()))
TRAIN = PLANTED.folds[0].tuning.known
QUERIES = TRAIN.before(np.flatnonzero(TRAIN.positions > 0)[::3][:21])  # some fill no window
SMALL = {"hidden_size": 12, "inner_size": 32, "shortlist": "all"}


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("cfn", {}),
        ("cfn", {"preset": "base"}),
        ("cfn", {"layers": [8]}),
        ("cfn", {"layers": [16] * 12}),
        ("neumf", {}),
        ("neumf", {"layers": [16, 24, 8], "dropout": 0.3}),
        ("transformer_kmeans", {"shortlist": 10}),
        ("transformer_kmeans", {"shortlist": "all"}),
        ("transformer_kmeans", SMALL | {"objective": "rating"}),
        ("transformer_kmeans", SMALL | {"window": 2, "n_layers": 1, "layers": [8]}),
        ("transformer_kmeans", SMALL | {"window": 9, "n_layers": 3, "n_heads": 3, "head_size": 5}),
    ],
)
def test_score_all_gives_the_scores_of_the_network_that_was_trained(name, params, monkeypatch):
    model = fitted(name, PLANTED, epochs=1, batch_size=256, **params)
    every_item = np.tile(np.arange(TRAIN.n_items), (len(QUERIES), 1))
    expected = model.score(QUERIES, every_item)
    model.cells_per_call = 40  # the transformer then takes the queries in several chunks
    for tile_size in (2**11, 2**16, 2**20):  # from a part of a query's items to many queries
        monkeypatch.setattr(all_pairs, "_NUMBERS_PER_TILE", tile_size)
        assert_close(model.score_all(QUERIES), expected, atol=2e-4 * expected.std(), rtol=1e-5)


def test_the_transformer_lists_its_unseen_shortlist_first_and_in_the_order_of_the_window():
    model = fitted("transformer_kmeans", PLANTED, epochs=1, batch_size=256, shortlist=10)
    in_two_stages = model.score_all(QUERIES)
    model.params = model.params.model_copy(update={"shortlist": "all"})
    in_window = model.score_all(QUERIES)
    with torch.no_grad():
        with_blank_slot = (model.state(QUERIES) @ model.item_table().T).numpy()
    with_blank_slot[QUERIES.histories.flat()] = -np.inf

    for row in range(len(QUERIES)):
        shortlist = np.argsort(-with_blank_slot[row])[:10]
        expected = shortlist[np.argsort(-in_window[row, shortlist])]
        assert np.argsort(-in_two_stages[row])[:10].tolist() == expected.tolist()


def test_the_mlp_of_all_pairs_is_the_mlp_of_each_pair(monkeypatch):
    monkeypatch.setattr(all_pairs, "_NUMBERS_PER_TILE", 30)
    torch.manual_seed(0)
    users, items = torch.randn(5, 3), torch.randn(7, 3)
    mlp = nn.Sequential(nn.Linear(6, 9), nn.ReLU(), nn.Linear(9, 8), nn.ReLU(), nn.Linear(8, 1))
    expected = [[mlp(torch.cat([user, item])).item() for item in items] for user in users]
    layers = [(layer.weight, layer.bias) for layer in mlp[::2]]
    assert_close(all_pairs.mlp_of_all_pairs(users, items, layers), torch.tensor(expected))
