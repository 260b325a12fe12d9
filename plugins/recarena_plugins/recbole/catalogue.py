"""RecBole's other models, and how each differs from the usual one of its family. Plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Traits:
    batch: Literal["rows", "users", "none", "masked"] = "rows"  # "none": building it fits it
    settings: dict[str, Any] = field(default_factory=dict)  # config keys and training defaults
    loss_arguments: dict[str, Any] = field(default_factory=dict)
    each_epoch: str | None = None  # a method to call before each epoch
    square: bool = False  # it holds matrices of items by items


@dataclass(frozen=True)
class Listed:
    family: Literal["general", "sequential", "context_aware"]
    name: str
    summary: str
    traits: Traits = field(default_factory=Traits)
    needs_genres: bool = False


def _users(**more: Any) -> Traits:
    return Traits("users", **more)


def _with(**settings: Any) -> Traits:
    return Traits(settings=settings)


_CLOSED = Traits("none", square=True)
_GRAPH = _with(learning_rate=2e-2, batch_size=8192)
_WHOLE_HISTORY = _with(
    batch_size=128, split_to=32
)  # each example and candidate holds a padded history
_GENRES = _with(selected_features=["item_genres"]), True

_GENERAL: list[tuple[Any, ...]] = [
    ("ADMMSLIM", "Sparse item-to-item weights by ADMM", _CLOSED),
    ("CDAE", "A denoising autoencoder with user vectors", _users()),
    ("DGCF", "Graph convolution with disentangled intents", _GRAPH),
    ("DiffRec", "A diffusion model of a user's items", _users()),
    ("DMF", "Two towers over rows and columns of the matrix"),
    ("ENMF", "Matrix factorisation without sampling", _users(settings={"learning_rate": 5e-2})),
    ("FISM", "Factored item similarity", _WHOLE_HISTORY),
    ("LightGCN", "Graph convolution without weights", _GRAPH),
    ("LINE", "First- and second-order graph embeddings"),
    ("MacridVAE", "A variational autoencoder with disentangled concepts", _users()),
    ("MultiDAE", "A denoising autoencoder with a multinomial loss", _users()),
    ("MultiVAE", "A variational autoencoder with a multinomial loss", _users()),
    ("NAIS", "Item similarity with attention", _WHOLE_HISTORY),
    ("NCEPLRec", "Noise-contrastive projected linear model", _CLOSED),
    ("NGCF", "Graph convolution with feature interaction", _with(batch_size=8192)),
    (
        "RecVAE",
        "A variational autoencoder with a composite prior",
        _users(loss_arguments={"encoder_flag": True}, each_epoch="update_prior"),
    ),
    ("SGL", "LightGCN with self-supervised views", _GRAPH),
    (
        "SimpleX",
        "A cosine contrastive loss over users and histories",
        _with(train_neg_sample_args={"sample_num": 1}),
    ),
    ("SLIMElastic", "Sparse item-to-item weights by elastic net", _CLOSED),
]
_SEQUENTIAL: list[tuple[Any, ...]] = [
    ("BERT4Rec", "A bidirectional transformer with masked items", Traits("masked")),
    ("CORE", "Sessions encoded in the items' own space"),
    ("DIN", "Attention from the candidate to the history"),
    ("FDSA", "Self-attention over items and over their features", *_GENRES),
    ("FOSSIL", "Item similarity with a high-order Markov chain"),
    ("FPMC", "A factorised personal Markov chain"),
    ("GCSAN", "A session graph with self-attention"),
    ("GRU4RecF", "GRUs over items and over their features", *_GENRES),
    ("HGN", "Hierarchical gating"),
    ("HRM", "Pooled representations of user and latest items"),
    ("LightSANs", "Low-rank self-attention"),
    ("NARM", "A GRU with attention"),
    ("NextItNet", "Dilated causal convolutions", _with(block_num=1)),
    ("NPE", "Personalised item embeddings"),
    ("RepeatNet", "Repeat or explore decoders"),
    ("SASRecF", "SASRec with item features", *_GENRES),
    ("SHAN", "Attention over long- and short-term items"),
    ("SINE", "Sparse interests from a pool of concepts"),
    ("SRGNN", "A gated graph network over the session"),
    ("STAMP", "Attention with priority for the last item"),
    ("TransRec", "Users as translations between items"),
]
_CONTEXT: list[tuple[Any, ...]] = [
    ("AFM", "A factorisation machine with attention"),
    ("AutoInt", "Self-attention over fields"),
    ("DCN", "Deep and cross network"),
    ("DCNV2", "Deep and cross network, version 2", _with(mlp_hidden_size=[128, 128])),
    ("DeepFM", "A factorisation machine with an MLP"),
    ("DSSM", "A user tower and an item tower"),
    ("EulerNet", "Feature interaction in complex space"),
    ("FFM", "A field-aware factorisation machine"),
    ("FiGNN", "A graph network over fields"),
    ("FM", "A factorisation machine"),
    ("FNN", "An MLP over field embeddings"),
    ("FwFM", "A field-weighted factorisation machine"),
    ("LR", "Logistic regression"),
    ("NFM", "A neural factorisation machine"),
    ("PNN", "Product layers and an MLP"),
    ("WideDeep", "A linear model with an MLP"),
    ("xDeepFM", "Compressed interactions with an MLP", _with(cin_layer_size=[32, 32])),
]

CATALOGUE = {
    listed.name: listed
    for listed in (
        *(Listed("general", *row) for row in _GENERAL),
        *(Listed("sequential", *row) for row in _SEQUENTIAL),
        *(Listed("context_aware", *row) for row in _CONTEXT),
    )
}
