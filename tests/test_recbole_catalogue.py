"""The adapter that runs RecBole's other models: histories, shortcuts and parameters."""

import random
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import bench, experiment, figures, fitted, make, write_suite
from numpy.testing import assert_allclose
from pydantic import ValidationError
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

from recarena import NEW_USER, CannotRun, Context, Feature, Features, Queries, Ragged, Train
from recarena.testing import planted
from recarena_plugins.recbole import bridge
from recarena_plugins.recbole.catalogue import CATALOGUE
from recarena_plugins.recbole.generic import adapt

pytestmark = pytest.mark.filterwarnings("ignore:::recbole", "ignore:__array_wrap__")

N_ITEMS = 30
GENERAL = [name.lower() for name, entry in CATALOGUE.items() if entry.family == "general"]
ID_ONLY = ["dgcf", "enmf", "line", "ngcf", "sgl"]
READERS = [name for name in GENERAL if name not in ID_ONLY]
# Small networks are quick, and small penalties leave weights on so little data.
SMALL = {
    "admmslim": {"lambda1": 0.01, "lambda2": 1.0, "rho": 10.0},
    "slimelastic": {"alpha": 0.01},
    "nceplrec": {"rank": 5},
    "recvae": {"hidden_dimension": 16, "latent_dimension": 4},
}


def names_where(condition):
    return [name.lower() for name, entry in CATALOGUE.items() if condition(entry.traits)]


def lowest_precision(name):
    """The parameters that a model would settle on where the hardware has bfloat16."""
    field = make(name.lower()).Params.model_fields.get("precision")
    return {"precision": "bfloat16"} if field and field.default == "auto" else {}


def train_of(histories, n_items=N_ITEMS):
    """Training rows from a list of items for each user, with seeded ratings and genres."""
    rng = np.random.default_rng(0)
    users, items = Ragged.of(histories).flat()
    genres = Feature("multi", rng.integers(4, size=(n_items, 2)), tuple("abcd"))
    return Train(
        n_users=len(histories),
        n_items=n_items,
        users=users,
        items=items,
        ratings=rng.integers(1, 6, len(items)).astype(np.float32),
        times=np.arange(len(items)),
        user_features=Features(len(histories), {}),
        item_features=Features(n_items, {"genres": genres}),
    )


def random_train(lengths):
    rng = np.random.default_rng(0)
    return train_of([rng.permutation(N_ITEMS)[:length].tolist() for length in lengths])


TRAIN = random_train([5, 6, 7, 8] * 3)


def prepared(name, train=TRAIN, **params):
    model = make(name, epochs=1, **params)
    model.prepare(train, Context())
    return model


def trained(name, train=TRAIN, **params):
    """A model after one epoch, unless `params` say otherwise."""
    random.seed(0)
    np.random.seed(0)
    params = SMALL.get(name, {}) | params
    if "epochs" in make(name).Params.model_fields:
        params = {"epochs": 1, "batch_size": 40} | params
    if "precision" in make(name).Params.model_fields:
        params = {"precision": "float32"} | params
    model = make(name, **params)
    list(model.fit(train, Context()) or ())
    return model


def scores(model, queries=TRAIN.by_user):
    return model.score(queries, np.tile(np.arange(N_ITEMS), (len(queries), 1)))


def queries_of(users, histories):
    """Queries whose rows are rated 5, and are later than every training row."""
    return Queries(
        users=np.array(users),
        histories=Ragged.of(histories),
        ratings=Ragged.of([[5] * len(items) for items in histories], np.float32),
        times=Ragged.of([range(1000, 1000 + len(items)) for items in histories]),
        user_features=Features(len(users), {}),
    )


def with_one_more_item():
    """Two queries of user 0: with their training rows alone, and with a revealed row too."""
    seen = TRAIN.by_user.histories[0].tolist()
    revealed = next(item for item in np.argsort(-TRAIN.item_counts) if item not in seen)
    return queries_of([0, 0], [[], [revealed]])


def differ(first, second):
    return np.abs(first - second).max() > 1e-3 * first.std()


# Histories


@pytest.mark.parametrize("name", GENERAL)
def test_a_revealed_row_changes_the_scores_of_just_the_models_that_say_so(name):
    model = trained(name)
    without, with_row = scores(model, with_one_more_item())
    assert model.reads_history == (name in READERS)
    assert differ(without, with_row) == model.reads_history


def test_sequential_models_read_histories_and_context_aware_ones_do_not():
    assert make("stamp").reads_history
    assert not make("fm").reads_history


@pytest.mark.parametrize(
    ("name", "params"),
    [(name, {}) for name in READERS]
    + [("dmf", {"inter_matrix_type": "rating"}), ("diffrec", {"time-aware": True})],
)
def test_with_nothing_revealed_the_scores_are_those_of_the_networks_own_tables(name, params):
    model = trained(name, **params)
    ours = scores(model)
    with torch.no_grad():
        theirs = model.network.full_sort_predict({bridge.USER: torch.arange(TRAIN.n_users) + 1})
    theirs = theirs.reshape(TRAIN.n_users, -1)[:, 1:].numpy()
    assert_allclose(ours, theirs, rtol=1e-5, atol=1e-3 * theirs.std())


@pytest.mark.parametrize("name", ["multidae", "multivae", "nceplrec"])
def test_a_new_user_is_scored_like_a_known_one_with_the_same_items(name):
    items = TRAIN.by_user.histories[3].tolist()
    known, new = scores(trained(name), queries_of([3, NEW_USER], [[], items]))
    assert_allclose(new, known, atol=1e-5)


def test_a_closed_form_gives_popularity_to_a_user_of_whom_nothing_is_known():
    row = scores(trained("slimelastic"), queries_of([NEW_USER], [[]]))[0]
    assert_allclose(row / row.sum(), TRAIN.item_counts / len(TRAIN), atol=1e-6)


def test_simplex_scores_from_the_latest_items_of_a_long_history():
    model = trained("simplex", history_len=2)
    first, other_start, other_end = scores(
        model, queries_of([0, 0, 0], [[1, 2, 3], [4, 2, 3], [1, 2, 4]])
    )
    assert not differ(first, other_start)
    assert differ(first, other_end)


def test_a_subclass_of_an_autoencoder_reads_histories_too():
    class Mine(bridge.network_class("general", "MultiDAE")):
        pass

    model = adapt(Mine, mlp_hidden_size=[8], latent_dimension=4, dropout_prob=0.1)(epochs=1)
    list(model.fit(TRAIN, Context()))
    assert differ(*scores(model, with_one_more_item()))


def test_our_nceplrec_gives_recboles_scores():
    model = trained("nceplrec", beta=0.8)
    config = bridge.Config(**model.params.model_dump(), device="cpu", seed=0)
    network = bridge.network_class("general", "NCEPLRec")(config, bridge.Data(TRAIN, None))
    theirs = network.full_sort_predict({bridge.USER: torch.arange(TRAIN.n_users) + 1})
    assert_allclose(scores(model), theirs.view(TRAIN.n_users, -1)[:, 1:], atol=1e-5)


# Shortcuts


def loss_and_gradients(network, loss):
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    return loss, torch.autograd.grad(loss, weights, materialize_grads=True)


def with_noisy_weights(model):
    for weight in model.network.eval().parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return model


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("FISM", {"alpha": 0.5}),
        ("NAIS", {"alpha": 0.3}),
        ("NAIS", {"algorithm": "concat"}),
        ("DGCF", {"n_layers": 2, "cor_weight": 0.0}),
        ("DMF", {"inter_matrix_type": "rating"}),
    ],
)
def test_a_faster_network_has_recboles_loss_gradients_and_scores(name, params):
    model = with_noisy_weights(prepared(name.lower(), **params))
    ours = model.network
    theirs = copy(ours)  # RecBole's methods, on the same layers
    theirs.__class__ = bridge.network_class("general", name)
    batch = model.examples(np.arange(len(TRAIN)))
    results = [
        (
            loss_and_gradients(network, network.calculate_loss(batch).sum()),
            network.full_sort_predict({bridge.USER: torch.arange(TRAIN.n_users) + 1}),
        )
        for network in (ours, theirs)
    ]
    assert_close(*results, atol=1e-4, rtol=1e-3)


def test_dmf_can_give_a_pair_a_logit_below_zero():
    model = with_noisy_weights(prepared("dmf"))
    assert scores(model).min() < 0.5


@pytest.mark.parametrize("name", names_where(lambda traits: traits.ignores_padding))
def test_cut_histories_give_the_scores_loss_and_gradients_of_padded_ones(name):
    model = with_noisy_weights(prepared(name))
    rows = np.flatnonzero(TRAIN.positions)
    results = []
    for ignores_padding in (True, False):
        model.traits = replace(model.traits, ignores_padding=ignores_padding)
        results.append((scores(model), loss_and_gradients(model.network, model.loss(rows))))
    assert_close(*results, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", names_where(lambda traits: traits.training == "sampled"))
def test_a_softmax_that_samples_every_item_is_recboles(name):
    model = with_noisy_weights(prepared(name))
    network = model.network
    # RecBole's softmax also counts its padding id, which is no item.
    network.loss_fct.register_forward_pre_hook(lambda _, given: (given[0][:, 1:], given[1] - 1))
    rows = np.flatnonzero(TRAIN.positions)
    ours = loss_and_gradients(network, model.loss(rows))
    theirs = loss_and_gradients(network, network.calculate_loss(model.examples(rows)))
    assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if lowest_precision(name)])
def test_the_gradient_in_bfloat16_points_as_that_in_float32_does(name):
    gradients = []
    for is_bfloat16 in (False, True):
        model = prepared(name.lower(), **SMALL.get(name.lower(), {}))
        model.network.eval()
        with torch.autocast("cpu", torch.bfloat16, is_bfloat16):
            loss = model.loss(model.batches()[0])
        _, parts = loss_and_gradients(model.network, loss)
        gradients.append(torch.cat([part.flatten() for part in parts]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.95


# Learning


def gain_over_popularity(name, data, **params):
    (ours,) = figures(fitted(name, data, **params), data, "ndcg@10")
    (popularity,) = figures(fitted("pop", data), data, "ndcg@10")
    return ours / popularity


def test_bert4rec_learns_from_histories_of_three_items():
    data = experiment(planted(n_users=400, n_items=60, length=5).ratings)
    assert gain_over_popularity("bert4rec", data, epochs=3) > 1.5


def test_sasrecf_learns_at_its_default_rates():
    # Planted structure is too plain to show the collapse, so this reads the bundled MovieLens.
    data = experiment("ml-100k", candidates=["uniform100"])
    assert gain_over_popularity("sasrecf", data, epochs=1, max_length=3) > 1.3


# Parameters


@pytest.mark.parametrize(
    ("name", "given", "change"),
    [
        ("ngcf", {}, {"node_dropout": 0.3}),
        ("dmf", {}, {"inter_matrix_type": "rating"}),
        ("diffrec", {}, {"time-aware": True}),
        ("diffrec", {"time-aware": True}, {"w_min": 0.6}),
        ("dssm", {}, {"temperature": 1.0}),
        ("recvae", {}, {"n_enc_epochs": 1}),
        ("recvae", {}, {"n_dec_epochs": 3}),
        ("recvae", {"gamma": 0}, {"beta": 5.0}),
        ("sine", {}, {"reg_loss_ratio": 1e4}),
        ("multivae", {"epochs": 5, "batch_size": 1, "mlp_hidden_size": []}, {"anneal_cap": 0.2}),
    ],
)
def test_a_parameter_changes_the_scores(name, given, change):
    before = scores(trained(name, **given))
    after = scores(trained(name, **given | change))
    assert np.isfinite(after).all()
    assert differ(before, after)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if CATALOGUE[name].traits.choices])
def test_every_choice_trains(name):
    for parameter, values in CATALOGUE[name].traits.choices.items():
        for value in values[1:]:
            model = prepared(name.lower(), **lowest_precision(name) | {parameter: value})
            model.network.train()
            with torch.autocast("cpu", torch.bfloat16, model.params.precision == "bfloat16"):
                assert model.loss(model.batches()[0][:4]).isfinite(), (parameter, value)


@pytest.mark.parametrize("name", CATALOGUE)
def test_no_parameter_takes_free_text(name):
    fields = make(name.lower()).Params.model_fields
    assert [key for key, field in fields.items() if field.annotation is str] == []


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("admmslim", {"epochs": 3}, "not permitted"),
        ("sgl", {"layer_rate": 0.5}, "not permitted"),
        ("sgl", {"precision": "bfloat16"}, "not permitted"),
        ("repeatnet", {"loss_type": "BPR"}, "not permitted"),
        ("stamp", {"loss_type": "MSE"}, "'CE' or 'BPR'"),
        ("stamp", {"embedding_size": 1.5}, "integer"),
        ("stamp", {"loss_type": "BPR", "softmax_size": 8}, "unless loss_type is CE"),
        ("ngcf", {"node_dropout": 1.0}, "less than 1"),
        ("dcnv2", {"expert_num": 2}, "expert_num does nothing unless mixed is True"),
    ],
)
def test_a_value_that_would_crash_or_do_nothing_is_refused(name, params, message):
    with pytest.raises(ValidationError, match=message):
        make(name, **params)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("sasrecf", {"selected_features": ["brand"]}, "items have item_id, item_genres"),
        ("dmf", {"user_hidden_size_list": [8]}, "must end in one size"),
    ],
)
def test_settings_that_do_not_fit_are_named(name, params, message):
    with pytest.raises(CannotRun, match=message):
        prepared(name, **params)


def test_recvae_trains_its_encoder_and_then_its_decoder():
    model = prepared("recvae", batch_size=12, n_enc_epochs=2, n_dec_epochs=1, **SMALL["recvae"])
    halves = []
    for batch in model.batches():
        model.network.zero_grad()
        model.loss(batch).backward()
        learning = [key for key, w in model.network.named_parameters() if w.grad is not None]
        halves.append({key.split(".")[0] for key in learning})
    assert halves == [{"encoder"}, {"encoder"}, {"decoder"}]
    assert model.network.prior.encoder_old.fc1.weight.equal(model.network.encoder.fc1.weight)


def test_ngcf_scores_without_dropout():
    model = prepared("ngcf", message_dropout=0.5)
    network = model.network.eval()
    assert network()[0].equal(network()[0])
    network.train()
    assert not network()[0].equal(network()[0])


def test_a_given_batch_of_users_is_not_shrunk():
    model = prepared("multidae", batch_size=6)
    assert [len(batch) for batch in model.batches()] == [6, 6]
    assert model.default_batch_size() == 2


# Memory and devices


def test_one_item_with_many_tags_does_not_widen_every_example():
    tags = np.full((N_ITEMS, 3000), -1)
    tags[:, 0] = 0
    tags[0] = np.arange(3000)
    feature = Feature("multi", tags, tuple(map(str, range(3000))))
    model = prepared("fm", replace(TRAIN, item_features=Features(N_ITEMS, {"tags": feature})))
    assert model.examples(np.arange(5))["item_tags"].shape == (10, 32)


class TensorTypes(TorchFunctionMode):
    """Collects the type of every tensor that torch returns."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.seen.add(result.dtype)
        return result


@pytest.mark.parametrize(
    ("name", "params"),
    [("diffrec", {"time-aware": True}), ("dmf", {"inter_matrix_type": "rating"})],
)
def test_training_and_scoring_use_no_float64(name, params):
    model = prepared(name, replace(TRAIN, ratings=TRAIN.ratings.astype(np.float64)), **params)
    with TensorTypes() as types:
        model.loss(model.batches()[0])
        scores(model)
    assert torch.float32 in types.seen
    assert torch.float64 not in types.seen


def test_a_run_shows_no_warning_about_recboles_own_code(tmp_path):
    suite = write_suite(tmp_path, models=[{"model": "dmf", "params": {"epochs": 1}}])
    # It takes a new process, since torch does not repeat a warning that an earlier test caused.
    result = bench("run", suite, "--out", tmp_path / "out")
    assert result.status == 0
    assert "Warning" not in result.err
