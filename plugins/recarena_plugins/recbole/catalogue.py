"""RecBole's other models, and how each differs from the usual one of its family.

This is plain data, so that listing the models imports neither torch nor RecBole.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

Family = Literal["general", "sequential", "context_aware"]
Training = Literal["rows", "users", "alternating", "sampled", "closed_form"]


@dataclass(frozen=True)
class Traits:
    """How to run a network, and what to offer of it.

    Attributes:
        training: On `rows` or on whole `users`; `alternating` as RecVAE; on rows with a
            `sampled` softmax; or in `closed_form`, when the network is built.
        settings: Defaults in place of RecBole's and of the family's.
        choices: The only values that a parameter takes.
        not_offered: Parameters that keep their defaults, since another value would do nothing
            or crash.
        only_with: For a parameter that acts only under some values of another: that other's
            name, and those values.
        holds_item_pairs: Whether a closed form needs matrices of items by items.
        ignores_padding: Whether a sequential network gives the same for a history however
            far it is padded. Histories of like length are then cut to their longest.
    """

    training: Training = "rows"
    settings: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    not_offered: tuple[str, ...] = ()
    only_with: dict[str, tuple[str, tuple[Any, ...]]] = field(default_factory=dict)
    holds_item_pairs: bool = False
    ignores_padding: bool = False


@dataclass(frozen=True)
class Entry:
    """A model of the catalogue, under the name of RecBole's class."""

    family: Family
    name: str
    summary: str
    traits: Traits = field(default_factory=Traits)

    @property
    def needs_genres(self) -> bool:
        """Whether the network reads items' genres by default."""
        return "item_genres" in self.traits.settings.get("selected_features", ())


def _general(name: str, summary: str, **traits: Any) -> Entry:
    return Entry("general", name, summary, Traits(**traits))


def _sequential(name: str, summary: str, **traits: Any) -> Entry:
    return Entry("sequential", name, summary, Traits(**traits))


def _sampled(name: str, summary: str, **traits: Any) -> Entry:
    only_with = dict.fromkeys(("softmax_size", "skip_seen"), ("loss_type", ("CE",)))
    return _sequential(name, summary, training="sampled", only_with=only_with, **traits)


def _context_aware(name: str, summary: str, **traits: Any) -> Entry:
    return Entry("context_aware", name, summary, Traits(**traits))


# `layer_rate` has nothing to act on where all weights are embeddings. `precision` has nothing to
# act on without a dense matrix product, and torch's sparse products fail in bfloat16.
_ONLY_EMBEDDINGS = ("layer_rate", "precision")

_GRAPH = {"learning_rate": 2e-2, "batch_size": 8192}  # each step convolves the whole graph
# Training ends long before RecBole's 200,000 steps, so the cap would never apply. Its cap of 0.2,
# once reached, lowers validation scores.
_ANNEALING = {"total_anneal_steps": 200, "anneal_cap": 0.02}
_GENRES = {"selected_features": ["item_genres"]}
_SLOW_LAYERS = {"layer_rate": 0.1}  # at the family's 0.3, FDSA lags and SASRecF learns nothing

_LOSSES = {"loss_type": ("CE", "BPR")}
_ACTIVATIONS = {"hidden_act": ("gelu", "relu", "swish", "tanh", "sigmoid")}
_TRANSFORMER = _LOSSES | _ACTIVATIONS
_TAG_POOLING = {"pooling_mode": ("mean", "max", "sum")}
_CORE_TRANSFORMER_KEYS = (
    "n_layers",
    "n_heads",
    "inner_size",
    "hidden_dropout_prob",
    "attn_dropout_prob",
    "hidden_act",
    "layer_norm_eps",
)

_GENERAL = [
    _general(
        "ADMMSLIM",
        "Sparse item-to-item weights by ADMM",
        training="closed_form",
        holds_item_pairs=True,
    ),
    _general(
        "CDAE",
        "A denoising autoencoder with user vectors",
        training="users",
        choices={
            "loss_type": ("BCE", "MSE"),
            "hid_activation": ("relu", "sigmoid", "tanh"),
            "out_activation": ("sigmoid", "relu"),
        },
    ),
    _general(
        "DGCF",
        "Graph convolution with disentangled intents",
        settings=_GRAPH,
        not_offered=_ONLY_EMBEDDINGS,
    ),
    _general(
        "DiffRec",
        "A diffusion model of a user's items",
        training="users",
        choices={
            "noise_schedule": ("linear", "linear-var", "cosine", "binomial"),
            "mean_type": ("x0", "eps"),
            "mlp_act_func": ("tanh", "relu", "sigmoid", "leakyrelu"),
        },
        only_with={
            "w_min": ("time-aware", (True,)),
            "w_max": ("time-aware", (True,)),
            "noise_scale": ("noise_schedule", ("linear", "linear-var")),
            "noise_min": ("noise_schedule", ("linear", "linear-var")),
            "noise_max": ("noise_schedule", ("linear", "linear-var")),
        },
    ),
    _general(
        "DMF",
        "Two towers over rows and columns of the matrix",
        choices={"inter_matrix_type": ("01", "rating")},
        not_offered=("embedding_size",),
    ),
    _general(
        "ENMF",
        "Matrix factorisation without sampling",
        training="users",
        settings={"learning_rate": 5e-2},
    ),
    _general("FISM", "Factored item similarity", settings={"split_to": 1}),
    _general(
        "LINE",
        "First- and second-order graph embeddings",
        choices={"order": (1, 2)},
        not_offered=_ONLY_EMBEDDINGS,
        only_with={"second_order_loss_weight": ("order", (2,))},
    ),
    _general(
        "MacridVAE",
        "A variational autoencoder with disentangled concepts",
        training="users",
        settings=_ANNEALING,
    ),
    _general("MultiDAE", "A denoising autoencoder with a multinomial loss", training="users"),
    _general(
        "NAIS",
        "Item similarity with attention",
        settings={"batch_size": 128, "split_to": 32},  # each pair holds a whole history
        choices={"algorithm": ("prod", "concat")},
    ),
    _general("NCEPLRec", "Noise-contrastive projected linear model", training="closed_form"),
    _general(
        "NGCF",
        "Graph convolution with feature interaction",
        settings={"batch_size": 8192},
        not_offered=("precision",),
    ),
    _general(
        "RecVAE",
        "A variational autoencoder with a composite prior",
        training="alternating",
        settings={"learning_rate": 5e-3},
        only_with={"beta": ("gamma", (0,))},
    ),
    _general(
        "SGL",
        "LightGCN with self-supervised views",
        settings=_GRAPH,
        choices={"type": ("ED", "ND", "RW")},
        not_offered=_ONLY_EMBEDDINGS,
    ),
    _general(
        "SimpleX",
        "A cosine contrastive loss over users and histories",
        settings={"train_neg_sample_args": {"sample_num": 1}},
        choices={"aggregator": ("mean", "user_attention", "self_attention")},
    ),
    _general(
        "SLIMElastic",
        "Sparse item-to-item weights by elastic net",
        training="closed_form",
        holds_item_pairs=True,
    ),
]
_SEQUENTIAL = [
    _sequential(
        "CORE",
        "Sessions encoded in the items' own space",
        choices=_ACTIVATIONS | {"dnn_type": ("trm", "ave")},
        not_offered=("loss_type", "initializer_range"),
        only_with=dict.fromkeys(_CORE_TRANSFORMER_KEYS, ("dnn_type", ("trm",))),
    ),
    _sequential("DIN", "Attention from the candidate to the history", choices=_TAG_POOLING),
    _sampled(
        "FDSA",
        "Self-attention over items and over their features",
        settings=_GENRES | _SLOW_LAYERS,
        choices=_TRANSFORMER | _TAG_POOLING,
        ignores_padding=True,
    ),
    _sequential("FOSSIL", "Item similarity with a high-order Markov chain", choices=_LOSSES),
    _sequential(
        "FPMC",
        "A factorised personal Markov chain",
        not_offered=("loss_type", "layer_rate", "max_length"),
    ),
    _sequential(
        "GCSAN", "A session graph with self-attention", choices=_TRANSFORMER, ignores_padding=True
    ),
    _sampled(
        "GRU4RecF",
        "GRUs over items and over their features",
        settings=_GENRES,
        choices=_LOSSES | _TAG_POOLING,
        ignores_padding=True,
    ),
    _sequential(
        "HGN", "Hierarchical gating", choices=_LOSSES | {"pooling_type": ("average", "max")}
    ),
    _sequential(
        "HRM",
        "Pooled representations of user and latest items",
        choices=_LOSSES
        | {"pooling_type_layer_1": ("max", "average"), "pooling_type_layer_2": ("max", "average")},
        not_offered=("layer_rate",),
    ),
    _sampled("LightSANs", "Low-rank self-attention", choices=_TRANSFORMER),
    _sequential(
        "NextItNet", "Dilated causal convolutions", settings={"block_num": 1}, choices=_LOSSES
    ),
    _sequential(
        "NPE", "Personalised item embeddings", choices=_LOSSES, not_offered=("layer_rate",)
    ),
    _sequential("RepeatNet", "Repeat or explore decoders", not_offered=("loss_type",)),
    _sampled(
        "SASRecF",
        "SASRec with item features",
        settings=_GENRES | _SLOW_LAYERS,
        choices=_TRANSFORMER | _TAG_POOLING,
        ignores_padding=True,
    ),
    _sequential("SHAN", "Attention over long- and short-term items", choices=_LOSSES),
    _sequential(
        "SINE",
        "Sparse interests from a pool of concepts",
        settings={
            "loss_type": "NLL",  # cross-entropy plus the penalty on the concepts
            "precision": "float32",  # its first gradients in bfloat16 point elsewhere
        },
        choices={"loss_type": ("NLL", "CE", "BPR")},
        only_with={"reg_loss_ratio": ("loss_type", ("NLL",))},
    ),
    _sampled(
        "SRGNN", "A gated graph network over the session", choices=_LOSSES, ignores_padding=True
    ),
    _sampled("STAMP", "Attention with priority for the last item", choices=_LOSSES),
    _sequential(
        "TransRec", "Users as translations between items", not_offered=("precision", "max_length")
    ),
]
_CONTEXT_AWARE = [
    _context_aware("AFM", "A factorisation machine with attention"),
    _context_aware("AutoInt", "Self-attention over fields"),
    _context_aware("DCN", "Deep and cross network"),
    _context_aware(
        "DCNV2",
        "Deep and cross network, version 2",
        # Its loss takes probabilities, which bfloat16 rounds to 1 and CUDA's autocast refuses.
        settings={"mlp_hidden_size": [128, 128], "precision": "float32"},
        choices={"structure": ("stacked", "parallel")},
        only_with={"expert_num": ("mixed", (True,)), "low_rank": ("mixed", (True,))},
    ),
    _context_aware("DeepFM", "A factorisation machine with an MLP"),
    _context_aware(
        "DSSM",
        "A user tower and an item tower",
        settings={
            "temperature": 0.2,
            "embedding_size": 32,
            "mlp_hidden_size": [64],
            "dropout_prob": 0.0,
        },
        not_offered=("double_tower",),
    ),
    _context_aware("EulerNet", "Feature interaction in complex space"),
    _context_aware("FFM", "A field-aware factorisation machine", not_offered=("precision",)),
    _context_aware("FiGNN", "A graph network over fields"),
    _context_aware("FM", "A factorisation machine", not_offered=("precision",)),
    _context_aware("FNN", "An MLP over field embeddings"),
    _context_aware("FwFM", "A field-weighted factorisation machine", not_offered=("precision",)),
    _context_aware("LR", "Logistic regression", not_offered=("precision", "embedding_size")),
    _context_aware("NFM", "A neural factorisation machine"),
    _context_aware("PNN", "Product layers and an MLP"),
    _context_aware("WideDeep", "A linear model with an MLP"),
    _context_aware(
        "xDeepFM", "Compressed interactions with an MLP", settings={"cin_layer_size": [32, 32]}
    ),
]

CATALOGUE = {entry.name: entry for entry in _GENERAL + _SEQUENTIAL + _CONTEXT_AWARE}
