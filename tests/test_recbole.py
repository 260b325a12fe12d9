"""Our fast paths against RecBole's own code, on the same weights."""

import numpy as np
import pytest
import torch
from helpers import experiment, make, random_rows, with_random_weights
from torch.testing import assert_close

from recarena import Context
from recarena_plugins.recbole.bridge import HISTORY, ITEM, LABEL, LENGTH, NEGATIVE, USER

TRAIN = experiment(random_rows(n_users=20, n_items=40, length=9)).folds[0].tuning.known
SEQUENTIAL = [
    ("sasrec", {"max_length": 8}),
    ("gru4rec", {"max_length": 8, "n_layers": 2}),
    ("caser", {}),
]


def prepared(name, **params):
    """A small untrained model, with noise on its weights so that no bias is zero."""
    model = make(name, epochs=1, hidden_size=8, **params)
    return with_random_weights(model, TRAIN, spread=0.2)


def prefixes(model, rows):
    """A row for each prefix, as RecBole's own loader would make them."""
    width = model.params.max_length
    histories = [TRAIN.items[row - TRAIN.positions[row] : row] for row in rows]
    lists = [(history[-width:] + 1).tolist() for history in histories]
    return {
        USER: torch.tensor(TRAIN.users[rows] + 1),
        ITEM: torch.tensor(TRAIN.items[rows] + 1),
        HISTORY: torch.tensor([items + [0] * (width - len(items)) for items in lists]),
        LENGTH: torch.tensor([len(items) for items in lists]),
    }


def assert_same_loss(model, ours, theirs):
    weights = list(model.network.parameters())
    assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    assert_close(
        torch.autograd.grad(ours, weights),
        torch.autograd.grad(theirs, weights),
        atol=1e-5,
        rtol=1e-3,
    )


@pytest.mark.parametrize(("name", "params"), SEQUENTIAL)
def test_sequential_scores_are_recboles(name, params):
    model = prepared(name, **params)
    rows = np.flatnonzero(TRAIN.positions > 0)
    assert type(model.network).__module__.startswith("recbole.model")
    theirs = model.network.full_sort_predict(prefixes(model, rows))[:, 1:]
    assert_close(torch.tensor(model.score_all(TRAIN.before(rows))), theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("name", "params"), SEQUENTIAL)
def test_the_loss_at_every_position_has_recboles_value_and_gradients(name, params):
    model = prepared(name, softmax_size="all", skip_seen=False, **params)
    batch = np.flatnonzero(TRAIN.positions > 0).reshape(TRAIN.n_users, -1)
    # RecBole's softmax also counts its padding id, which is no item; leave that one logit out.
    model.network.loss_fct.register_forward_pre_hook(
        lambda _, given: (given[0][:, 1:], given[1] - 1)
    )
    ours = model.loss(batch)
    theirs = model.network.calculate_loss(prefixes(model, batch.ravel()))
    assert_same_loss(model, ours, theirs)


def replayed_negatives(model, rows, count):
    """The ids [rows, count] of the negatives that the model's next loss will draw."""
    model.rng = np.random.default_rng(1)
    return torch.tensor(model.sampler.draw(TRAIN.users[rows], count, np.random.default_rng(1)) + 1)


def test_bpr_has_recboles_scores_loss_and_gradients():
    model = prepared("bpr", negatives=1, l2=0)
    rows = np.arange(len(TRAIN))
    batch = {USER: torch.tensor(TRAIN.users + 1), ITEM: torch.tensor(TRAIN.items + 1)}
    batch[NEGATIVE] = replayed_negatives(model, rows, 1)[:, 0]
    assert_same_loss(model, model.loss(rows), model.network.calculate_loss(batch))
    ours = torch.tensor(model.score(TRAIN.before(rows), TRAIN.items[:, None]))[:, 0]
    assert_close(ours, model.network.predict(batch))


def test_neumf_has_recboles_scores_loss_and_gradients():
    model = prepared("neumf", negatives=1)
    rows = np.arange(len(TRAIN))
    items = torch.cat([torch.tensor(TRAIN.items + 1), replayed_negatives(model, rows, 1)[:, 0]])
    batch = {
        USER: torch.tensor(TRAIN.users + 1).repeat(2),
        ITEM: items,
        LABEL: (torch.arange(len(items)) < len(rows)).float(),
    }
    assert_same_loss(model, model.loss(rows), model.network.calculate_loss(batch))
    ours = torch.tensor(model.score(TRAIN.before(rows), TRAIN.items[:, None]))[:, 0]
    assert_close(ours.sigmoid(), model.network.predict(batch)[: len(rows)])


def test_simplex_reads_no_more_of_a_history_than_its_history_len():
    model = make("simplex", epochs=1, history_len=3)
    model.prepare(TRAIN, Context())
    kept = model.network.history_item_id[1:] - 1
    assert kept.shape == (20, 3)
    assert model.network.history_item_len.tolist() == [0] + [3] * 20
    for user, row in enumerate(kept):
        assert len(set(row.tolist()) & set(TRAIN.by_user.histories[user])) == 3


def test_importing_sequential_models_leaves_anomaly_detection_off():
    make("stamp")
    assert not torch.is_anomaly_enabled()
