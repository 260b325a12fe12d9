"""What a RecBole network expects to be built from: a config and a dataset.

RecBole keeps id 0 for padding, so its ids are our indices plus 1.
"""

import re
from functools import cache
from importlib import import_module, resources
from typing import Any

import numpy as np
import torch
import yaml
from recbole.data.interaction import Interaction
from recbole.utils import FeatureSource, FeatureType
from scipy import sparse

from recarena import Array, Features, Ragged, Train
from recarena_plugins.inputs import demographics

USER, ITEM, NEGATIVE, LABEL = "user_id", "item_id", "neg_item_id", "label"
HISTORY, LENGTH = "item_id_list", "item_length"
_FIELDS = {
    "USER_ID_FIELD": USER,
    "ITEM_ID_FIELD": ITEM,
    "NEG_PREFIX": "neg_",
    "LABEL_FIELD": LABEL,
    "RATING_FIELD": "rating",
    "TIME_FIELD": "timestamp",
    "LIST_SUFFIX": "_list",
    "ITEM_LIST_LENGTH_FIELD": LENGTH,
    "numerical_features": [],
}
Histories = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # padded ids, their values, and lengths
_BANDS = 8  # a number becomes so many categories


def network_class(family: str, name: str) -> Any:
    # Importing RecBole's sequential models turns on anomaly detection for the whole process.
    with torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()):
        return getattr(import_module(f"recbole.model.{family}_recommender.{name.lower()}"), name)


@cache
def shipped_settings(name: str) -> dict[str, Any]:
    """RecBole's own hyperparameters for one of its models."""
    file = resources.files("recbole") / "properties" / "model" / f"{name}.yaml"
    settings = (yaml.safe_load(file.read_text("utf-8")) if file.is_file() else None) or {}
    return {key: _number(value) for key, value in settings.items()}


def _number(value: Any) -> Any:
    """YAML 1.1 reads 1e-4 as text."""
    if isinstance(value, list):
        return [_number(element) for element in value]
    return (
        float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]+e-?\d+", value) else value
    )


class Config(dict[str, Any]):
    """As in RecBole, a missing key reads as None, and keys are attributes too."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(_FIELDS | settings)

    def __missing__(self, key: str) -> None:
        return None

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(key)
        return self[key]


def tokens(features: Features, prefix: str) -> dict[str, Array]:
    """Attributes as RecBole's token fields: codes from 1, with a row of padding on top."""
    fields = {}
    for name, column in features.of_kind("categorical", "multi", "numeric").columns.items():
        codes = column.values
        if column.kind == "numeric":
            codes = np.where(
                np.isnan(codes),
                -1,
                (column.scaled().clip(0, 1) * (_BANDS - 0.001)).astype(np.int64),
            )
        fields[f"{prefix}_{name}"] = np.concatenate([np.zeros_like(codes[:1]), codes + 1])
    return fields


class Data:
    """The part of RecBole's `Dataset` that its networks read, over our training rows."""

    uid_field, iid_field, time_field = USER, ITEM, "timestamp"

    def __init__(self, train: Train, max_length: int | None) -> None:
        self.train, self.field2seqlen = train, {HISTORY: max_length}
        self.user_num, self.item_num, self.inter_num = (
            train.n_users + 1,
            train.n_items + 1,
            len(train),
        )
        self.user_fields = {USER: np.arange(self.user_num)} | tokens(
            demographics(train.user_features), "user"
        )
        self.item_fields = {ITEM: np.arange(self.item_num)} | tokens(train.item_features, "item")
        self.field2type = {
            name: FeatureType.TOKEN if codes.ndim == 1 else FeatureType.TOKEN_SEQ
            for name, codes in (self.user_fields | self.item_fields).items()
        }

    def __deepcopy__(self, memo: object) -> "Data":
        return self  # it never changes

    def num(self, field: str) -> int:
        return int((self.user_fields | self.item_fields)[field].max()) + 1

    def fields(self, ftype: Any = None, source: list[Any] | None = None) -> list[str]:
        of_source = {
            FeatureSource.USER_ID: [USER],
            FeatureSource.USER: list(self.user_fields)[1:],
            FeatureSource.ITEM_ID: [ITEM],
            FeatureSource.ITEM: list(self.item_fields)[1:],
        }
        return [
            name
            for kind, names in of_source.items()
            if not source or kind in source
            for name in names
        ]

    @property
    def inter_feat(self) -> dict[str, torch.Tensor]:
        return {USER: torch.tensor(self.train.users + 1), ITEM: torch.tensor(self.train.items + 1)}

    def get_item_feature(self) -> Any:
        return Interaction({name: torch.tensor(codes) for name, codes in self.item_fields.items()})

    def get_user_feature(self) -> Any:
        return Interaction({name: torch.tensor(codes) for name, codes in self.user_fields.items()})

    def inter_matrix(self, form: Any = "coo", value_field: str | None = None) -> Any:
        rows, columns = self.train.matrix().nonzero()
        shape = (self.user_num, self.item_num)
        return sparse.coo_matrix(
            (np.ones(len(rows), np.float32), (rows + 1, columns + 1)), shape
        ).asformat(form)

    def history_item_matrix(
        self, value_field: str | None = None, max_history_len: int | None = None
    ) -> Histories:
        return _padded(self.inter_matrix("csr"), max_history_len)

    def history_user_matrix(
        self, value_field: str | None = None, max_history_len: int | None = None
    ) -> Histories:
        return _padded(self.inter_matrix("csc"), max_history_len)


def _padded(matrix: Any, most: int | None) -> Histories:
    """As in RecBole, a row of more than `most` keeps a random few."""
    members, lengths = matrix.indices.astype(np.int64), np.diff(matrix.indptr)
    if most:
        owners = np.repeat(np.arange(len(lengths)), lengths)
        members, lengths = (
            members[np.lexsort([torch.rand(matrix.nnz).numpy(), owners])],
            lengths.clip(max=most),
        )
    rows = Ragged(members, matrix.indptr[:-1], lengths)
    ids = torch.tensor(rows.padded(int(rows.lengths.max()), 0))
    return ids, (ids > 0).float(), torch.tensor(rows.lengths).long()
