"""NARM, BERT4Rec, LightGCN, MultiVAE, BSARec and LRURec, against independent answers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import experiment, make, random_rows, with_random_weights
from torch.testing import assert_close

from recarena_plugins.bsarec import causal_low_pass
from recarena_plugins.lrurec import RecurrentUnit
from recarena_plugins.recbole.bridge import (
    HISTORY,
    ITEM,
    LENGTH,
    NEGATIVE,
    USER,
    Config,
    network_class,
)

pytestmark = pytest.mark.filterwarnings("ignore:::recbole")

TRAIN = experiment(random_rows(n_users=10, n_items=30, length=14)).folds[0].tuning.known
TARGET_ROWS = np.flatnonzero(TRAIN.positions > 0)
WINDOWS = TARGET_ROWS.reshape(TRAIN.n_users, -1)  # each user's 11 targets
WHOLE_SOFTMAX = {"softmax_size": "all", "skip_seen": False}
SIX = ["narm", "bert4rec", "lightgcn", "multivae", "bsarec", "lrurec"]


def prepared(name, **params):
    """An untrained model without dropout, with noise on its weights so that no bias is zero."""
    model = make(name, epochs=1, precision="float32", **params)
    return with_random_weights(model, TRAIN, spread=0.1)


def assert_near(ours, theirs):
    assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


def assert_same_loss(network, ours, theirs):
    weights = list(network.parameters())
    assert_near(ours, theirs)
    assert_near(torch.autograd.grad(ours, weights), torch.autograd.grad(theirs, weights))


def all_scores(model, queries):
    return torch.tensor(model.score_all(queries))


def prefixes(rows, width):
    """A row for each prefix, as RecBole's own loader would make them."""
    histories = TRAIN.before(rows).histories
    return {
        USER: torch.tensor(TRAIN.users[rows] + 1),
        ITEM: torch.tensor(TRAIN.items[rows] + 1),
        HISTORY: torch.tensor(histories.padded(width) + 1),
        LENGTH: torch.tensor(histories.lengths.clip(max=width)),
    }


def next_negatives(model, rows):
    """The ids of the negatives that the model's next pairwise loss will draw."""
    model.rng = np.random.default_rng(1)
    drawn = model.sampler.draw(TRAIN.users[rows], 1, np.random.default_rng(1))
    return torch.tensor(drawn[:, 0] + 1)


@pytest.mark.parametrize("name", ["narm", "bsarec", "lrurec"])
def test_a_state_depends_on_earlier_items_and_on_no_later_one(name):
    model = prepared(name)
    items = torch.arange(1, 13)[None]
    changed = items.clone()
    changed[0, 5] = 20
    states = model.encode(items)
    moves = (model.encode(changed) - states).abs().amax(2)[0] > 1e-6
    assert moves.tolist() == [False] * 5 + [True] * 7
    assert_near(model.encode(items[:, :9]), states[:, :9])


@pytest.mark.parametrize("name", SIX)
def test_the_portfolio_sets_only_searched_parameters(name):
    model = make(name)
    assert len(model.portfolio) == 2
    for params in model.portfolio:
        assert params.keys() <= model.search.keys()
        make(name, **params)


@pytest.mark.parametrize("name", SIX)
def test_a_step_in_bfloat16_has_about_the_loss_of_one_in_float32(name):
    losses = []
    for is_bfloat16 in (False, True):
        model = prepared(name)
        with torch.autocast("cpu", torch.bfloat16, enabled=is_bfloat16):
            losses.append(model.loss(model.batches()[0]))
        losses[-1].backward()
    assert losses[1].item() == pytest.approx(losses[0].item(), rel=0.05)


# NARM


def test_narm_has_recboles_scores():
    model = prepared("narm", max_length=10, n_layers=2)
    theirs = model.network.full_sort_predict(prefixes(TARGET_ROWS, 10))[:, 1:]
    assert_near(all_scores(model, TRAIN.before(TARGET_ROWS)), theirs)


def test_narm_has_the_softmax_loss_of_recboles_scores_for_every_prefix():
    model = prepared("narm", **WHOLE_SOFTMAX)
    batch = prefixes(TARGET_ROWS, 11)
    theirs = F.cross_entropy(model.network.full_sort_predict(batch)[:, 1:], batch[ITEM] - 1)
    assert_same_loss(model.network, model.loss(WINDOWS), theirs)


def test_narm_has_recboles_pairwise_loss():
    model = prepared("narm", loss_type="BPR")
    batch = prefixes(TARGET_ROWS, 11) | {NEGATIVE: next_negatives(model, TARGET_ROWS)}
    assert_same_loss(model.network, model.loss(WINDOWS), model.network.calculate_loss(batch))


# BERT4Rec


def bert4rec_logits(network, ids):
    """RecBole's logits of every item at every position, [B, L, n_items]."""
    return network(ids) @ network.item_embedding.weight[1:-1].T + network.output_bias[1:]


@pytest.mark.parametrize("hidden_act", ["gelu", "swish"])
def test_bert4rec_scores_a_mask_that_follows_the_latest_items(hidden_act):
    model = prepared("bert4rec", max_length=6, hidden_act=hidden_act)
    queries = TRAIN.before(WINDOWS[0])
    for history, ours in zip(queries.histories, all_scores(model, queries), strict=True):
        ids = torch.tensor([[*(history[-5:] + 1), model.network.mask_token]])
        assert_near(ours, bert4rec_logits(model.network, ids)[0, -1])


def test_bert4rec_has_the_softmax_loss_of_recboles_logits_at_the_masks():
    model = prepared("bert4rec", mask_ratio=1, ft_ratio=0, **WHOLE_SOFTMAX)
    batch = WINDOWS[:4, :9].copy()
    batch[0, 5:] = -1  # 32 targets, so that none is repeated
    is_target = torch.tensor(batch >= 0)
    shown = torch.tensor(TRAIN.by_user.histories.head(1).values[:4, None] + 1)
    ids = torch.cat([shown, model.network.mask_token * is_target], dim=1)
    logits = bert4rec_logits(model.network, ids)[:, 1:][is_target]
    theirs = F.cross_entropy(logits, torch.tensor(TRAIN.items[batch[batch >= 0]]))
    assert_same_loss(model.network, model.loss(batch), theirs)


def test_bert4rec_masks_its_share_of_a_window_and_never_all_or_none():
    batch = np.tile(WINDOWS, (100, 1))
    batch[::2, 2:] = -1
    rows, is_masked = prepared("bert4rec", mask_ratio=0.4, ft_ratio=0).masked_windows(batch)
    assert is_masked[1::2, 1:].mean() == pytest.approx(0.4, abs=0.02)
    assert is_masked.any(axis=1).all()
    assert not is_masked[:, 0].any()
    assert not is_masked[rows < 0].any()


@pytest.mark.parametrize("ft_ratio", [0, 0.3, 1])
def test_ft_ratio_is_the_share_of_windows_that_end_in_their_only_mask(ft_ratio):
    model = prepared("bert4rec", mask_ratio=0.5, ft_ratio=ft_ratio)
    rows, is_masked = model.masked_windows(np.tile(WINDOWS, (100, 1)))
    is_like_query = is_masked.argmax(axis=1) == rows.argmax(axis=1)
    assert is_like_query.mean() == pytest.approx(ft_ratio, abs=0.04)


# LightGCN


def test_lightgcn_has_recboles_scores_and_pairwise_loss(monkeypatch):
    # RecBole builds its graph through this method, which SciPy has removed.
    monkeypatch.setattr(
        "scipy.sparse.dok_matrix._update", lambda self, data: self._dict.update(data), raising=False
    )
    model = prepared("lightgcn", loss_type="BPR", temperature=None, popularity_weight=0)
    config = Config(**model.settings(), device="cpu")
    theirs = network_class("general", "LightGCN")(config, model.data)
    theirs.user_embedding = model.network.user_embedding
    theirs.item_embedding = model.network.item_embedding

    scores = theirs.full_sort_predict({USER: torch.arange(TRAIN.n_users) + 1})
    assert_near(all_scores(model, TRAIN.by_user), scores.view(TRAIN.n_users, -1)[:, 1:])
    batch = prefixes(TARGET_ROWS, 1) | {NEGATIVE: next_negatives(model, TARGET_ROWS)}
    assert_same_loss(theirs, model.loss(TARGET_ROWS), theirs.calculate_loss(batch).sum())


def test_lightgcn_sets_each_row_against_the_users_unseen_items():
    model = prepared("lightgcn", temperature=0.2, popularity_weight=0.7, reg_weight=3)
    network = model.network
    users, items = network_class("general", "LightGCN").forward(network)
    batch = prefixes(TARGET_ROWS, 1)
    cosines = F.cosine_similarity(users[batch[USER], None], items[1:], dim=2)
    logits = cosines / 0.2 + 0.7 * torch.tensor(TRAIN.item_counts).log1p()
    is_left_out = torch.tensor(TRAIN.matrix().toarray()[TRAIN.users[TARGET_ROWS]] > 0)
    is_left_out[np.arange(len(TARGET_ROWS)), batch[ITEM] - 1] = False
    softmax = F.cross_entropy(logits.masked_fill(is_left_out, -torch.inf), batch[ITEM] - 1)
    norms = network.user_embedding(batch[USER]).norm() + network.item_embedding(batch[ITEM]).norm()
    assert_same_loss(network, model.loss(TARGET_ROWS), softmax + 3 * norms / len(TARGET_ROWS))


def test_an_epoch_of_lightgcn_has_every_row_once():
    rows = np.concatenate(prepared("lightgcn").batches())
    assert sorted(rows) == list(range(len(TRAIN)))


@pytest.mark.parametrize("mode", [True, False])
def test_lightgcn_scores_with_new_weights_once_its_mode_is_set(mode):
    model = prepared("lightgcn", n_layers=0, popularity_weight=0)
    before = all_scores(model, TRAIN.by_user)
    model.network.item_embedding.weight.data.neg_()
    model.network.train(mode)
    assert_near(all_scores(model, TRAIN.by_user), -before)


# MultiVAE


@pytest.mark.parametrize("layers", [[], [16, 12]])
def test_multivae_has_recboles_scores_and_loss(layers):
    model = prepared("multivae", mlp_hidden_size=layers, anneal_cap=0.3, total_anneal_steps=5)
    ours = model.network
    config = Config(**model.settings(), device="cpu")
    theirs = network_class("general", "MultiVAE")(config, model.data).eval()
    theirs.encoder[0].weight.data = ours.input_weight.data.T
    theirs.encoder[0].bias = ours.input_bias
    theirs.encoder = theirs.encoder[:1] + ours.encoder
    theirs.decoder = ours.decoder
    ours.decoder[-1].bias.data[0] = -1e4  # RecBole's softmax counts its padding id

    batch = {USER: torch.arange(TRAIN.n_users) + 1}
    scores = theirs.full_sort_predict(batch).view(TRAIN.n_users, -1)[:, 1:]
    assert_near(all_scores(model, TRAIN.by_user), scores)
    for _ in range(2):  # below the cap of the annealing, and then at it
        loss = model.loss(np.flatnonzero(TRAIN.positions == 0))
        expected = theirs.calculate_loss(batch)
        assert_near(loss, expected)
    (gradient,) = torch.autograd.grad(loss, ours.input_weight)
    assert_near(gradient.T, *torch.autograd.grad(expected, theirs.encoder[0].weight))


def test_multivae_reads_a_row_that_it_did_not_train_on():
    model = prepared("multivae")
    own, other = (TRAIN.by_user.take(np.array([user])) for user in (0, 1))
    revealed = replace(other, users=own.users)
    assert not all_scores(model, revealed).allclose(all_scores(model, own))


# BSARec


@pytest.mark.parametrize(("length", "n_frequencies"), [(10, 1), (10, 3), (9, 4), (4, 5)])
def test_the_low_pass_is_the_fourier_filter_of_the_window_that_ends_there(length, n_frequencies):
    signal = np.random.default_rng(0).normal(size=length)
    filtered = causal_low_pass(length, n_frequencies) @ signal
    for end in range(1, length + 1):
        spectrum = np.fft.rfft(np.pad(signal[:end], (length - end, 0)))
        spectrum[n_frequencies:] = 0
        assert filtered[end - 1] == pytest.approx(np.fft.irfft(spectrum, length)[-1])


def test_bsarec_without_its_filter_is_recboles_sasrec():
    model = prepared("bsarec", alpha=0, max_length=10)
    theirs = model.network.full_sort_predict(prefixes(TARGET_ROWS, 10))[:, 1:]
    assert_near(all_scores(model, TRAIN.before(TARGET_ROWS)), theirs)


# LRURec


def test_the_recurrent_unit_is_a_plain_loop_over_complex_numbers():
    torch.manual_seed(0)
    unit = RecurrentUnit(size=4, n_states=6)
    inputs = torch.randn(7, 3, 4)
    factors = torch.complex(-unit.log_decays.exp(), unit.log_angles.exp()).exp()
    state = 0
    outputs = []
    for step in inputs:
        state = factors * state + unit.log_gains.exp() * torch.complex(
            *unit.write(step).chunk(2, 1)
        )
        outputs.append(unit.read(torch.cat([state.real, state.imag], dim=1)))
    probe = torch.randn(7, 3, 4)
    assert_same_loss(unit, (unit(inputs) * probe).sum(), (torch.stack(outputs) * probe).sum())
