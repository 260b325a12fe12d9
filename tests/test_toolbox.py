"""The torch toolbox, against torch's own functions and plain loops."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import experiment, figures, fitted, make, random_rows, with_features
from torch.testing import assert_close

from recarena import CannotRun, Context, Ragged
from recarena.nn import (
    Dropout,
    NegativeSampler,
    attention,
    run_gru,
    samplers,
    softmax_loss,
    unpadded_indices,
    window_batches,
)
from recarena.nn.devices import repeatable
from recarena.nn.optimizers import Muon
from recarena.nn.samplers import Proposal
from recarena.testing import check_model, planted

TRAIN = experiment(random_rows(length=30).sample(frac=0.6, random_state=0)).folds[0].tuning.known


@pytest.mark.parametrize("seed", range(5))
def test_ragged_rows_behave_like_lists(seed):
    rng = np.random.default_rng(seed)

    def random_lists():
        return [rng.integers(9, size=rng.integers(6)).tolist() for _ in range(8)]

    first = random_lists()
    second = random_lists()
    rows = Ragged.of(first)
    joined = [row.tolist() for row in rows.joined(Ragged.of(second))]
    assert joined == [a + b for a, b in zip(first, second, strict=True)]
    assert rows.padded(3).tolist() == [row[-3:] + [-1] * (3 - len(row)) for row in first]
    assert rows.padded(3, left=True).tolist() == [[-1] * (3 - len(row)) + row[-3:] for row in first]
    _, heads = rows[::-1].head(np.array(2)).flat()
    assert heads.tolist() == [value for row in first[::-1] for value in row[:2]]


def test_the_chunked_softmax_is_cross_entropy():
    torch.manual_seed(0)
    states = torch.randn(700, 8, requires_grad=True)
    table = torch.randn(1500, 8, requires_grad=True)
    targets = torch.randint(1500, (700,))
    ours = softmax_loss(states, table, targets)
    theirs = F.cross_entropy(states @ table.T, targets)
    assert_close(ours, theirs)
    inputs = [states, table]
    assert_close(torch.autograd.grad(ours, inputs), torch.autograd.grad(theirs, inputs))


def test_skip_seen_takes_exactly_the_users_earlier_items_out_of_the_softmax():
    model = make("sasrec", softmax_size="all")
    model.prepare(TRAIN, Context())
    states = torch.randn(len(TRAIN), 4)
    table = torch.randn(TRAIN.n_items, 4)
    logits = states @ table.T
    for row, position in enumerate(TRAIN.positions):
        logits[row, TRAIN.items[row - position : row].tolist()] = -torch.inf
    assert_close(
        model.next_item_loss(states, np.arange(len(TRAIN)), table),
        F.cross_entropy(logits, torch.tensor(TRAIN.items)),
    )


def test_softmax_negatives_are_distinct_and_drawn_with_their_stated_probabilities():
    proposal = Proposal(TRAIN, 30)
    rng = np.random.default_rng(0)
    draws = np.vstack([proposal.draw(3, rng) for _ in range(1000)])
    assert (np.diff(draws) > 0).all()
    assert np.bincount(draws.ravel()) / 3000 == pytest.approx(proposal.probabilities, abs=0.04)


@pytest.mark.parametrize(("length", "first"), [(1, 0), (5, 1), (7, 0), (50, 1)])
def test_windows_cover_each_row_once_and_stay_within_a_user(length, first):
    batches = window_batches(TRAIN, length, 40, np.random.default_rng(length), first)
    windows = [window[window >= 0] for batch in batches for window in batch]
    assert sorted(np.concatenate(windows)) == np.flatnonzero(TRAIN.positions >= first).tolist()
    for window in windows:
        assert len(window) <= length
        assert (np.diff(window) == 1).all()
        assert len(set(TRAIN.users[window])) == 1


def test_padding_is_replaced_by_repeats_of_real_cells():
    assert unpadded_indices(np.array([[7, 8, 9], [4, -1, -1]])).tolist() == [0, 1, 2, 3, 0, 1]


@pytest.mark.parametrize("max_bits", [0, 2**31])
def test_training_negatives_are_unseen(monkeypatch, max_bits):
    monkeypatch.setattr(samplers, "_MAX_BITS", max_bits)
    negatives = NegativeSampler(TRAIN).draw(TRAIN.users, 3, np.random.default_rng(0))
    assert not TRAIN.matrix().toarray()[TRAIN.users[:, None], negatives].any()


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    kept = Dropout(rate)(torch.ones(200_001))
    assert (kept == 0).float().mean() == pytest.approx(rate, abs=0.02)
    assert kept.mean() == pytest.approx(1, abs=0.02)
    assert Dropout(rate).eval()(torch.ones(5)).tolist() == [1] * 5


def test_attention_agrees_with_torch():
    torch.manual_seed(0)
    inputs = torch.randn(20, 30, 64)
    bias = torch.randn(30, 30)
    heads = inputs.unflatten(2, (4, -1)).transpose(1, 2)
    theirs = F.scaled_dot_product_attention(heads, heads, heads, bias).transpose(1, 2).flatten(2)
    assert_close(attention(inputs, inputs, inputs, 4, bias, torch.nn.Identity()), theirs)


def test_the_fast_gru_has_torchs_states_and_gradients():
    torch.manual_seed(0)
    gru = torch.nn.GRU(5, 4, num_layers=2, bias=False, batch_first=True)
    inputs = torch.randn(3, 7, 5, requires_grad=True)
    ours = run_gru(gru, inputs)
    theirs, _ = gru(inputs)
    assert_close(ours, theirs)
    leaves = [inputs, *gru.parameters()]
    slope = torch.randn_like(ours)
    assert_close(
        torch.autograd.grad(ours, leaves, slope), torch.autograd.grad(theirs, leaves, slope)
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_moves_matrices_as_torchs_muon_does_and_the_rest_as_adamw(dtype):
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(8, 24), (24, 8), (16, 16), (5,)]]
    ours = [weight.clone() for weight in start]
    theirs = [weight.clone() for weight in start]
    rates = {"lr": 0.1, "weight_decay": 0.3}
    optimizers = [
        Muon([{"params": ours[:3], "muon": dtype}, {"params": ours[3:]}], **rates),
        torch.optim.Muon(theirs[:3], momentum=0.9, adjust_lr_fn="match_rms_adamw", **rates),
        torch.optim.AdamW(theirs[3:], **rates),
    ]
    for _ in range(4):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert_close(ours, theirs, atol=0.01, rtol=0)
    for weight, first in zip(ours, start, strict=True):
        only_decayed = 0.97**4 * first
        assert (weight - only_decayed).abs().max() > 0.1


@pytest.mark.parametrize("name", ["sasrec", "hstu", "mbt4r", "transformer_kmeans"])
def test_adam_brings_its_own_lower_layer_rate_unless_one_is_given(name):
    assert make(name, optimizer="adam").params.layer_rate < make(name).params.layer_rate
    assert make(name, optimizer="adam", layer_rate=0.7).params.layer_rate == 0.7


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_both_precisions_learn(precision):
    data = experiment(with_features(planted()))
    model = fitted("gru4rec", data, epochs=6, hidden_size=16, inner_size=16, precision=precision)
    assert figures(model, data, "hr@5")[0] > 0.6


def test_a_missing_gpu_is_named():
    with pytest.raises(CannotRun, match="no device cuda:63"):
        make("bpr").prepare(TRAIN, Context(device="cuda:63"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize(
    "name",
    [
        "bpr",
        "neumf",
        "sasrec",
        "gru4rec",
        "caser",
        "hstu",
        "transformer_kmeans",
        "mbt4r",
        "cfn",
        "dual_dnn",
        "lightgcn",
        "narm",
        "fm",
        "nextitnet",
    ],
)
@pytest.mark.filterwarnings("error:RNN module weights")
def test_models_keep_the_contract_on_cuda(name):
    check_model(name, device="cuda")


def test_cuda_is_repeatable_only_within_the_block():
    def switches():
        return torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.allow_tf32

    with repeatable(torch.device("cpu")):
        assert switches() == (False, True)
    with repeatable(torch.device("cuda")):
        with repeatable(torch.device("cuda")):  # validation scores while a fit is paused
            pass
        assert switches() == (True, False)
    assert switches() == (False, True)


def test_a_fit_leaves_the_callers_arithmetic_as_it_was():
    def keeps_denormals():
        return np.finfo(float).smallest_normal / 2 > 0

    model = make("bpr", epochs=2)
    list(model.fit(TRAIN, Context()))
    assert keeps_denormals()
    stopped_early = model.fit(TRAIN, Context())
    next(stopped_early)
    stopped_early.close()
    assert keeps_denormals()
