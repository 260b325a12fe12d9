"""What a RecBole network expects to be built from: a config and a dataset.

RecBole keeps id 0 for padding, so its ids are our indices plus 1.
"""

import re
import warnings
from functools import cache, cached_property
from importlib import import_module, resources
from typing import Any, NamedTuple

import numpy as np
import torch
import yaml
from recbole.data.interaction import Interaction
from recbole.utils import FeatureSource, FeatureType
from scipy import sparse
from torch import Tensor

from recarena import Array, Feature, Features, Ragged, Train
from recarena_plugins.inputs import demographics

# A user cannot change RecBole's outdated calls to torch, or the backslashes in its docstrings.
warnings.filterwarnings("ignore", category=UserWarning, module=r"recbole\.")
warnings.filterwarnings("ignore", "invalid escape sequence", module=r".*recbole")

# The names of the fields of a batch.
USER = "user_id"
ITEM = "item_id"
NEGATIVE = "neg_item_id"
LABEL = "label"
RATING = "rating"
TIME = "timestamp"
HISTORY = "item_id_list"
LENGTH = "item_length"
RIGHT_ALIGNED_HISTORY = "right_aligned_history"

Batch = dict[str, Tensor]

# The config keys through which a network learns those names.
_FIELD_KEYS = {
    "USER_ID_FIELD": USER,
    "ITEM_ID_FIELD": ITEM,
    "NEG_PREFIX": "neg_",
    "LABEL_FIELD": LABEL,
    "RATING_FIELD": RATING,
    "TIME_FIELD": TIME,
    "LIST_SUFFIX": "_list",
    "ITEM_LIST_LENGTH_FIELD": LENGTH,
    "INVERSE_ITEM_SEQ": RIGHT_ALIGNED_HISTORY,
    "numerical_features": [],
}
_BANDS = 8  # a number becomes so many categories
_MAX_TAGS = 32  # networks embed the padding too, so one long row of tags would slow every example


def network_class(family: str, name: str) -> Any:
    """One of RecBole's model classes, such as `network_class("general", "BPR")`."""
    # Importing RecBole's sequential models turns on anomaly detection for the whole process.
    with torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()):
        module = import_module(f"recbole.model.{family}_recommender.{name.lower()}")
    return getattr(module, name)


@cache
def shipped_settings(name: str) -> dict[str, Any]:
    """RecBole's own hyperparameters for the class of this name; empty if it has no such class."""
    file = resources.files("recbole") / "properties" / "model" / f"{name}.yaml"
    if not file.is_file():
        return {}
    settings = yaml.safe_load(file.read_text("utf-8")) or {}
    return {key: _with_numbers(value) for key, value in settings.items()}


def _with_numbers(value: Any) -> Any:
    """YAML 1.1 reads 1e-4 as text."""
    if isinstance(value, list):
        return [_with_numbers(element) for element in value]
    if isinstance(value, str) and re.fullmatch(r"[\d.]+e-?\d+", value):
        return float(value)
    return value


class Config(dict[str, Any]):
    """A network's settings. As in RecBole, a missing key reads as None, and keys are attributes."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(_FIELD_KEYS | settings)

    def __missing__(self, key: str) -> None:
        return None

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(key)
        return self[key]


def tokens(features: Features, prefix: str) -> dict[str, Array]:
    """Features as RecBole's token fields. Text is left out.

    Args:
        features: The features of N users or items.
        prefix: "user" or "item", which starts each field's name.

    Returns:
        Each field's codes, [N + 1], or [N + 1, tags] with each row's first 32 tags.
        Row 0 is padding, and code 0 is a missing value.
    """
    fields = {}
    for name, feature in features.of_kind("categorical", "multi", "numeric").columns.items():
        codes = _codes(feature) + 1
        padding = np.zeros_like(codes[:1])
        fields[f"{prefix}_{name}"] = np.concatenate([padding, codes])
    return fields


def _codes(feature: Feature) -> Array:
    """Category numbers from 0, with -1 for a missing value."""
    if feature.kind == "numeric":
        bands = (feature.scaled().clip(0, 1) * (_BANDS - 0.001)).astype(np.int64)
        return np.where(np.isnan(feature.values), -1, bands)
    if feature.kind == "multi":
        width = min(_MAX_TAGS, int(feature.codes.lengths.max(initial=1)))
        return feature.codes.head(np.array(width)).padded(width).astype(np.int64)
    return feature.values


class Histories(NamedTuple):
    """The items of each user, or the users of each item, padded on the right with 0."""

    ids: Tensor  # [rows, longest]
    values: Tensor  # [rows, longest]
    lengths: Tensor  # [rows]


class Data:
    """The part of RecBole's `Dataset` that its networks read, under RecBole's names.

    Args:
        train: The training rows.
        max_length: The width of a sequential network's histories; None for other networks.
    """

    uid_field = USER
    iid_field = ITEM
    time_field = TIME

    def __init__(self, train: Train, max_length: int | None) -> None:
        self.train = train
        self.field2seqlen = {HISTORY: max_length}
        self.user_num = train.n_users + 1
        self.item_num = train.n_items + 1
        self.inter_num = len(train)

    def __deepcopy__(self, memo: object) -> "Data":
        return self  # it never changes

    @cached_property
    def user_fields(self) -> dict[str, Array]:
        """The user id and the users' `tokens`."""
        features = demographics(self.train.user_features)
        return {USER: np.arange(self.user_num)} | tokens(features, "user")

    @cached_property
    def item_fields(self) -> dict[str, Array]:
        """The item id and the items' `tokens`."""
        return {ITEM: np.arange(self.item_num)} | tokens(self.train.item_features, "item")

    @cached_property
    def field2type(self) -> dict[str, Any]:
        """Whether each field holds one token or several."""
        return {
            name: FeatureType.TOKEN if codes.ndim == 1 else FeatureType.TOKEN_SEQ
            for name, codes in (self.user_fields | self.item_fields).items()
        }

    def num(self, field: str) -> int:
        """The number of codes of a field, padding included."""
        codes = (self.user_fields | self.item_fields)[field]
        return int(codes.max()) + 1

    def fields(self, ftype: Any = None, source: list[Any] | None = None) -> list[str]:
        """The names of the fields from the given sources, or else of all. All are tokens."""
        by_source = {
            FeatureSource.USER_ID: [USER],
            FeatureSource.USER: [name for name in self.user_fields if name != USER],
            FeatureSource.ITEM_ID: [ITEM],
            FeatureSource.ITEM: [name for name in self.item_fields if name != ITEM],
        }
        wanted = [names for kind, names in by_source.items() if not source or kind in source]
        return [name for names in wanted for name in names]

    @property
    def inter_feat(self) -> Any:
        """The training rows. A row's time is its position in its user's history."""
        columns = {
            USER: self.train.users + 1,
            ITEM: self.train.items + 1,
            TIME: self.train.positions,
        }
        return _interaction(columns)

    def get_item_feature(self) -> Any:
        """`item_fields` as tensors."""
        return _interaction(self.item_fields)

    def get_user_feature(self) -> Any:
        """`user_fields` as tensors."""
        return _interaction(self.user_fields)

    def inter_matrix(self, form: Any = "coo", value_field: str | None = None) -> Any:
        """The sparse matrix [user_num, item_num] of the training rows.

        Args:
            form: SciPy's name for the layout.
            value_field: With `RATING`, a cell holds the pair's latest rating; otherwise 1.
        """
        train = self.train
        rows = last_occurrences(train.users * train.n_items + train.items)
        values = train.ratings[rows] if value_field == RATING else np.ones(len(rows))
        cells = (train.users[rows] + 1, train.items[rows] + 1)
        shape = (self.user_num, self.item_num)
        return sparse.coo_matrix((values.astype(np.float32), cells), shape).asformat(form)

    def history_item_matrix(
        self, value_field: str | None = None, max_history_len: int | None = None
    ) -> Histories:
        """Each user's items. As in RecBole, a row over `max_history_len` keeps a random few."""
        return _histories(self.inter_matrix("csr", value_field), max_history_len)

    def history_user_matrix(
        self, value_field: str | None = None, max_history_len: int | None = None
    ) -> Histories:
        """Each item's users, as in `history_item_matrix`."""
        return _histories(self.inter_matrix("csc", value_field), max_history_len)


def last_occurrences(keys: Array) -> Array:
    """The index of the last occurrence of each distinct key, in order of key."""
    _, from_end = np.unique(keys[::-1], return_index=True)
    return np.asarray(len(keys) - 1 - from_end)


def _interaction(columns: dict[str, Array]) -> Any:
    return Interaction({name: torch.tensor(values) for name, values in columns.items()})


def _histories(matrix: Any, max_length: int | None) -> Histories:
    """The rows of a CSR matrix, or the columns of a CSC matrix."""
    starts = matrix.indptr[:-1]
    lengths = np.diff(matrix.indptr)
    order = np.arange(matrix.nnz)
    if max_length:
        owners = np.repeat(np.arange(len(lengths)), lengths)
        order = np.lexsort([torch.rand(matrix.nnz).numpy(), owners])
        lengths = lengths.clip(max=max_length)
    width = int(lengths.max())
    ids = Ragged(matrix.indices[order], starts, lengths).padded(width, 0)
    values = Ragged(matrix.data[order], starts, lengths).padded(width, 0)
    return Histories(torch.tensor(ids).long(), torch.tensor(values), torch.tensor(lengths).long())
