"""Models that turn a history into a state, and score items by their dot product with it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from recarena.api.arrays import Array
from recarena.api.inputs import Context, Queries, Train
from recarena.nn.kernels import linear
from recarena.nn.limits import Length
from recarena.nn.loop import NeuralModel
from recarena.nn.losses import BANNED, contrast_loss
from recarena.nn.samplers import Proposal, filled, window_batches

_GROUP_ROWS = 320  # that share one draw of rivals
_MOST_GROUPS = 8


class NextItemModel(NeuralModel):
    """Write `build`, `item_table` and `state`, for a network that reads a history and gives one vector."""

    class Params(NeuralModel.Params):
        softmax_size: Annotated[int, Field(ge=2)] | Literal["all"] = (
            1024  # the target and its rivals
        )
        # Whether a user's earlier items are left out of the softmax. None: as in evaluation.
        skip_seen: bool | None = None

    epochs_per_million = 4
    cells_per_call = 2**17
    run_length = (
        8  # neighbouring rows share a batch, and so the search for their user's earlier items
    )

    @abstractmethod
    def item_table(self) -> Tensor:
        """[n_items, D]"""

    @abstractmethod
    def state(self, queries: Queries) -> Tensor:
        """[B, D]"""

    def settled_params(self) -> dict[str, Any]:
        settled = super().settled_params()
        if self.params.skip_seen is None:
            settled["skip_seen"] = self.context.exclude_seen
        return settled

    def prepare(self, train: Train, context: Context) -> None:
        size = self.params.softmax_size
        self.proposal = Proposal(train, train.n_items if size == "all" else size - 1)
        super().prepare(train, context)

    def can_personalise(self, queries: Queries) -> Array:
        """Booleans [B]: the query has a history, from which its state is made."""
        return queries.histories.lengths > 0

    def batches(self) -> Sequence[Array]:
        return window_batches(self.train, self.run_length, self.batch_size, self.rng)

    def loss(self, batch: Array) -> Tensor:
        rows = batch.ravel()[filled(batch)]
        return self.next_item_loss(self.state(self.train.before(rows)), rows, self.item_table())

    def next_item_loss(self, states: Tensor, rows: Array, table: Tensor) -> Tensor:
        """The softmax loss of the items of the given training rows. Sampling is corrected by log-Q."""
        is_sampled = self.proposal.size < self.train.n_items
        # With one draw for a whole batch, an item is pushed down seldom and hard, which slows learning.
        n_groups = min(-(-len(rows) // _GROUP_ROWS), _MOST_GROUPS) if is_sampled else 1
        rivals = self.proposal.draw(n_groups, self.rng)
        vectors = table.index_select(
            0, self.tensor(np.concatenate([self.train.items[rows], rivals.ravel()]))
        )
        own, others = vectors.split([len(rows), rivals.size])
        groups = zip(np.array_split(rows, n_groups), rivals, strict=True)
        tensors = zip(
            states.tensor_split(n_groups),
            own.tensor_split(n_groups),
            others.chunk(n_groups),
            strict=True,
        )
        losses = [
            contrast_loss(*three, self._adjuster(*group))
            for three, group in zip(tensors, groups, strict=True)
        ]
        return torch.stack(losses).mean()

    def _adjuster(self, rows: Array, rivals: Array) -> Callable[[Tensor, slice], None]:
        """Adds the log-Q correction, and bans the target, or else every item that the user has had by then."""
        train, skip_seen = self.train, self.params.skip_seen
        correction = self.tensor(-np.log(self.proposal.chances[rivals]))
        if skip_seen:
            users, owners = np.unique(train.users[rows], return_inverse=True)
            firsts, owner = self.tensor(_first_positions(train, users, rivals)), self.tensor(owners)
            reached = self.tensor(train.positions[rows] + 1).float()

        def adjust(logits: Tensor, chunk: slice) -> None:
            if skip_seen:  # -1 where the user has had the rival; booleans are slow on a CPU
                banned = (
                    firsts.index_select(0, owner[chunk]).sub_(reached[chunk, None]).clamp_(-1, 0)
                )
            else:
                banned = -self.tensor(train.items[rows[chunk], None] == rivals).float()
            logits.add_(correction.to(logits.dtype)).add_(banned.to(logits.dtype), alpha=-BANNED)

        return adjust

    def predict(self, queries: Queries, items: Tensor) -> Tensor:
        return (self.item_table()[items] @ self.state(queries)[:, :, None])[:, :, 0]

    def predict_all(self, queries: Queries) -> Tensor | None:
        return linear(self.state(queries), self.item_table())

    def item_vectors(self) -> Array:
        return self.item_table().numpy(force=True)


def _first_positions(train: Train, users: Array, items: Array) -> Array:
    """[users, items]: where in the user's history the item first stands; infinity if nowhere."""
    histories = train.by_user.histories[users]
    slots = np.zeros(train.n_items, np.int32)
    slots[items] = np.arange(1, len(items) + 1)
    rows, positions = histories.places()
    firsts = np.full((len(users), len(items) + 1), np.inf, np.float32)
    np.minimum.at(
        firsts.reshape(-1),
        rows * firsts.shape[1] + slots[histories.flat()[1]],
        positions.astype(np.float32),
    )
    return np.ascontiguousarray(firsts[:, 1:])


class SequenceModel(NextItemModel):
    """Write `build`, `item_table` and a causal `encode`. Every position of a window is a training target."""

    class Params(NextItemModel.Params):
        max_length: Length = 50
        batch_size: PositiveInt = 1600

    encode: Callable[..., Tensor]  # `inputs`, each [B, L] -> the state after each item, [B, L, D]

    def inputs(self, queries: Queries, width: int) -> tuple[Tensor, ...]:
        """The arguments of `encode`: by default, item indices plus 1, right-padded with 0."""
        return (self.tensor(queries.histories.padded(width) + 1),)

    def batches(self) -> Sequence[Array]:
        return window_batches(
            self.train, self.params.max_length, self.batch_size, self.rng, first=1
        )

    def loss(self, batch: Array) -> Tensor:
        windows = self.train.before(batch.max(axis=1)).tail((batch >= 0).sum(axis=1))
        states, places = self.encode(*self.inputs(windows, batch.shape[1])), filled(batch)
        states = states.flatten(0, 1).index_select(0, self.tensor(places))
        return self.next_item_loss(states, batch.ravel()[places], self.item_table())

    def state(self, queries: Queries) -> Tensor:
        lengths = queries.histories.lengths.clip(1, self.params.max_length)
        tensors = self.tensor(lengths - 1), *self.inputs(queries, int(lengths.max()))
        groups = zip(
            *(tensor.split(64) for tensor in tensors), strict=True
        )  # small enough to stay in cache
        return torch.cat(
            [self.encode(*inputs)[torch.arange(len(last)), last] for last, *inputs in groups]
        )
