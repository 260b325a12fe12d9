"""Any RecBole network, driven through its own `calculate_loss` and `predict`."""

from abc import ABCMeta
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt, create_model
from recbole.utils import InputType, ModelType
from torch import Tensor, nn

from recarena import Array, Context, Queries, Train
from recarena.nn import NegativeSampler, Precision, row_batches
from recarena_plugins.recbole.adapter import RecBoleNetwork
from recarena_plugins.recbole.bridge import (
    HISTORY,
    ITEM,
    LABEL,
    LENGTH,
    NEGATIVE,
    USER,
    shipped_settings,
)
from recarena_plugins.recbole.catalogue import Traits

Interaction = dict[str, Tensor]
_SEARCH = {
    "learning_rate": {"low": 5e-4, "high": 3e-2, "log": True},
    "weight_decay": {"low": 1e-3, "high": 0.3, "log": True},
}
# Batch fields that RecBole's transforms would add, under the config keys that name them.
_EXTRA_FIELDS = ("MASK_ITEM_SEQ", "POS_ITEMS", "NEG_ITEMS", "MASK_INDEX", "INVERSE_ITEM_SEQ")


class General(RecBoleNetwork):
    class Params(RecBoleNetwork.Params):
        learning_rate: PositiveFloat = 5e-3
        precision: Precision = "float32"  # not every network runs in bfloat16

    traits: ClassVar[Traits]
    cells_per_call = 2**13

    def settings(self) -> dict[str, Any]:
        return {name: name for name in _EXTRA_FIELDS} | self.traits.settings | super().settings()

    def build(self, train: Train) -> nn.Module:
        if self.traits.square:
            self.context.reserve(
                48 * train.n_items**2, f"A matrix of {train.n_items:,} by {train.n_items:,} items"
            )
        self.sampler = NegativeSampler(train)
        return super().build(train)

    def fit(self, train: Train, context: Context) -> Iterator[float]:
        if self.traits.batch != "none":
            return super().fit(train, context)
        self.prepare(train, context)
        return iter(())

    def batches(self) -> Sequence[Array]:
        if self.traits.each_epoch:
            getattr(self.network, self.traits.each_epoch)()
        if self.traits.batch != "users":
            return super().batches()
        firsts = np.flatnonzero(self.train.positions == 0)  # one row stands for each user
        return [
            firsts[batch]
            for batch in row_batches(
                len(firsts), min(self.batch_size, len(firsts) // 8 + 1), self.rng
            )
        ]

    def inputs(self, queries: Queries, items: Array | None = None) -> Interaction:
        """RecBole's fields for each query, and for one item of each."""
        return {USER: self.tensor(queries.users + 1)} | (
            {} if items is None else {ITEM: self.tensor(items + 1)}
        )

    def examples(self, rows: Array) -> Interaction:
        train = self.train
        negatives = self.sampler.draw(train.users[rows], 1, self.rng)[:, 0]
        if not self.is_pointwise:
            return self.inputs(train.before(rows), train.items[rows]) | {
                NEGATIVE: self.tensor(negatives + 1)
            }
        labels = self.tensor(np.repeat(np.array([1, 0], np.float32), len(rows)))
        return self.inputs(
            train.before(np.tile(rows, 2)), np.concatenate([train.items[rows], negatives])
        ) | {LABEL: labels}

    @property
    def is_pointwise(self) -> bool:
        return (
            self.traits.batch == "rows"
            and getattr(self.network, "input_type", None) == InputType.POINTWISE
        )

    def loss(self, batch: Array) -> Tensor:
        loss = self.network.calculate_loss(self.examples(batch), **self.traits.loss_arguments)
        return torch.stack(
            [part.sum() for part in (loss if isinstance(loss, tuple) else [loss])]
        ).sum()

    def predict_all(self, queries: Queries) -> Tensor | None:
        groups = np.array_split(np.arange(len(queries)), -(-len(queries) // 128))
        try:
            scores = [
                self.network.full_sort_predict(self.inputs(queries.take(rows))) for rows in groups
            ]
        except NotImplementedError:
            return None
        return torch.cat(
            [part.reshape(len(rows), -1) for part, rows in zip(scores, groups, strict=True)]
        )[:, 1:]

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        if (scores := self.predict_all(queries)) is not None:
            return scores.to(items.device).gather(1, items)
        owners = np.repeat(np.arange(len(queries)), items.shape[1])
        return self.of_pairs(
            self.inputs(queries.take(owners), items.numpy(force=True).ravel())
        ).view(items.shape)

    def of_pairs(self, interaction: Interaction) -> Tensor:
        return self.network.predict(interaction)  # type: ignore[no-any-return]


class ContextAware(General):
    class Params(General.Params):
        batch_size: PositiveInt = 1024

    def inputs(self, queries: Queries, items: Array | None = None) -> Interaction:
        fields = {name: codes[queries.users + 1] for name, codes in self.data.user_fields.items()}
        if items is not None:
            fields |= {name: codes[items + 1] for name, codes in self.data.item_fields.items()}
        return {name: self.tensor(codes) for name, codes in fields.items()}

    def of_pairs(self, interaction: Interaction) -> Tensor:
        """RecBole's `predict` adds a sigmoid, which saturates into ties."""
        return self.network(interaction)  # type: ignore[no-any-return]


class Sequential(General):
    """One row for each prefix of a history, as in RecBole."""

    class Params(General.Params):
        max_length: PositiveInt = 20
        batch_size: PositiveInt = 512
        layer_rate: PositiveFloat = 0.3
        learning_rate: PositiveFloat = 1e-2

    epochs_per_million = 3

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"MAX_ITEM_LIST_LENGTH": self.params.max_length}

    @property
    def is_pointwise(self) -> bool:
        return hasattr(self.network, "LABEL_FIELD")

    def batches(self) -> Sequence[Array]:
        rows = np.flatnonzero(self.train.positions > 0)
        return (
            [rows[batch] for batch in row_batches(len(rows), self.batch_size, self.rng)]
            if len(rows)
            else []
        )

    def inputs(self, queries: Queries, items: Array | None = None) -> Interaction:
        length, histories = self.params.max_length, queries.histories
        padded, lengths = histories.padded(length) + 1, histories.lengths.clip(1, length)
        # Several networks divide by the length, so an empty history reads as the most popular item.
        padded[histories.lengths == 0, 0] = self.train.item_counts.argmax() + 1
        to_right = np.take_along_axis(
            padded, (np.arange(length) + lengths[:, None]) % length, axis=1
        )
        fields = {HISTORY: padded, LENGTH: lengths, "INVERSE_ITEM_SEQ": to_right}
        return super().inputs(queries, items) | {
            name: self.tensor(values) for name, values in fields.items()
        }

    def examples(self, rows: Array) -> Interaction:
        return self._masked(rows) if self.traits.batch == "masked" else super().examples(rows)

    def _masked(self, rows: Array) -> Interaction:
        """BERT4Rec's task: the row's item ends the window, and it and some others are masked."""
        train, network = self.train, self.network
        window = (
            train.by_user.histories[train.users[rows]]
            .head(train.positions[rows] + 1)
            .tail(self.params.max_length)
        )
        items = window.padded(self.params.max_length) + 1
        order = self.rng.random(items.shape) + (items == 0)
        order[np.arange(len(rows)), window.lengths - 1] = -1
        places = np.argsort(order, axis=1)[:, : max(1, network.mask_item_length)]
        targets = np.take_along_axis(items, places, axis=1)
        np.put_along_axis(items, places, np.where(targets > 0, network.mask_token, 0), axis=1)
        negatives = self.sampler.draw(train.users[rows], places.shape[1], self.rng) + 1
        fields = {
            "MASK_ITEM_SEQ": items,
            "POS_ITEMS": targets,
            "NEG_ITEMS": negatives,
            "MASK_INDEX": places * (targets > 0),
        }
        return {name: self.tensor(values) for name, values in fields.items()}


def adapt(network: Any, traits: Traits | None = None, **defaults: Any) -> type[General]:
    """A RecArena model from a RecBole model class. Keywords are its config keys, with their defaults."""
    traits = traits or Traits()
    base = {ModelType.SEQUENTIAL: Sequential, ModelType.CONTEXT: ContextAware}.get(
        network.type, General
    )
    training = {"batch_size": 256, "learning_rate": 2e-3} if traits.batch == "users" else {}
    settings = training | shipped_settings(network.__name__) | traits.settings | defaults
    # A path would make the network load a pickle, and a suite may not run code.
    usable = {
        k: v
        for k, v in settings.items()
        if isinstance(v, int | float | str | list) and "path" not in k and not k.isupper()
    }
    known = base.Params.model_fields
    fields: dict[str, Any] = {
        k: (known[k].rebuild_annotation() if k in known else _type_of(v), v)
        for k, v in usable.items()
    }
    members = {
        "recbole": network,
        "traits": traits,
        "Params": create_model("Params", __base__=base.Params, **fields),
        "search": _closed_form_search(usable) if traits.batch == "none" else _SEARCH,
        "epochs_per_million": 15 if traits.batch == "users" else base.epochs_per_million,
    }
    return ABCMeta(network.__name__, (base,), members)  # type: ignore[return-value]


def _type_of(default: Any) -> Any:
    """RecBole writes some rates as 0 or 1, so a whole number may become a fraction."""
    return int | float if type(default) is int else type(default)


def _closed_form_search(settings: dict[str, Any]) -> dict[str, Any]:
    penalties = {
        name: settings[name]
        for name in ("lambda1", "lambda2", "reg_weight", "l1_ratio")
        if name in settings
    }
    return {
        name: {"low": value / 10, "high": value * 10.0, "log": True}
        for name, value in penalties.items()
    }
