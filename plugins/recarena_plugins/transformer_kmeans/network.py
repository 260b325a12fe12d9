"""The window transformer. Past items do not attend to the candidate, so candidates share work.

In shapes, a window has T tokens: P past items, then C candidates. The batch B comes after them.
"""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recarena import Array, Train
from recarena.nn import BANNED, FeatureEncoder, working_type
from recarena_plugins.all_pairs import tiles
from recarena_plugins.inputs import demographics

_ATTRIBUTE_SIZE = 8  # of the vector of each user attribute


class WindowLayer(nn.Module):
    """A post-norm transformer layer in which a token attends to itself and to the past items."""

    def __init__(self, params: Any) -> None:
        super().__init__()
        size = params.hidden_size
        width = params.n_heads * params.head_size
        self.project = nn.Linear(size, 3 * width)
        self.merge = nn.Linear(width, size)
        self.widen = nn.Linear(size, params.inner_size)
        self.narrow = nn.Linear(params.inner_size, size)
        self.attention_norm = nn.LayerNorm(size)
        self.output_norm = nn.LayerNorm(size)
        self.dropout = nn.Dropout(params.dropout)
        self.n_past = params.window - 1
        self.n_heads = params.n_heads
        self.scale = params.head_size**-0.5

    def forward(self, tokens: Tensor, padding: Tensor) -> Tensor:
        """Tokens [T, B, D], and 1 where a past item is padding [P, B] -> tokens [T, B, D]."""
        return self.update(tokens, self._attend(tokens, padding))

    def update(self, tokens: Tensor, attended: Tensor) -> Tensor:
        """All that follows attention. Tokens [..., D] and their heads' outputs -> new tokens."""
        mixed = self.merge(attended).view_as(tokens)
        tokens = self.attention_norm(tokens + self.dropout(mixed))
        hidden = F.leaky_relu(self.widen(tokens), inplace=not self.training)
        outputs: Tensor = self.output_norm(tokens + self.dropout(self.narrow(hidden)))
        return outputs

    def _attend(self, tokens: Tensor, padding: Tensor) -> Tensor:
        """The outputs of H heads of size d, [T * B, H * d].

        Matrix products of so few keys are slow, so this works elementwise, along the batch.
        """
        length, batch_size, _ = tokens.shape
        n_past = self.n_past
        inputs = tokens.flatten(0, 1).T  # [D, T * B]
        projected = torch.addmm(self.project.bias[:, None], self.project.weight, inputs)
        # Each is [H, d, 1, T, B]. The axis of size 1 broadcasts over keys.
        query, key, value = projected.view(3, self.n_heads, -1, 1, length, batch_size)
        past_keys = key[:, :, 0, :n_past, None]  # [H, d, P, 1, B]
        past_values = value[:, :, 0, :n_past, None]

        # Each token's own key comes last, so a past item must not also meet it among the past.
        is_own_key = torch.eye(n_past, length, device=tokens.device)[..., None]  # [P, T, 1]
        mask = (padding[:, None] + is_own_key) * BANNED  # [P, T, B]
        past_logits = (query * past_keys).sum(1) + mask.to(query.dtype)  # [H, P, T, B]
        own_logits = (query * key).sum(1)  # [H, 1, T, B]
        weights = (torch.cat([past_logits, own_logits], dim=1) * self.scale).softmax(1)

        past_weights, own_weights = weights[:, None].to(value.dtype).split(n_past, dim=2)
        mixed: Tensor = (past_weights * past_values).sum(2, keepdim=True) + own_weights * value
        return mixed.view(-1, length * batch_size).T

    def heads(self, tokens: Tensor) -> Tensor:
        """Tokens [B, L, D] -> their queries, keys and values, [3, B, H, d, L]."""
        weight = self.project.weight.expand(len(tokens), -1, -1)
        projected = torch.baddbmm(self.project.bias[:, None], weight, tokens.mT)
        return torch.unflatten(projected, 1, (3, self.n_heads, -1)).transpose(0, 1)

    def attend_to_past(self, heads: Tensor, past_heads: Tensor, padding: Tensor) -> Tensor:
        """`_attend` for so many candidates that matrix products pay.

        Args:
            heads: The candidates' `heads`, [3, B, H, d, C].
            past_heads: The past items' `heads`, [3, B, H, d, P].
            padding: 1 where a past item is padding, [B, P].

        Returns:
            The outputs of the candidates' heads, [B, C, H * d].
        """
        query, key, value = heads
        _, past_keys, past_values = past_heads
        past_logits = past_keys.mT @ query  # [B, H, P, C]
        past_logits += padding[:, None, :, None] * BANNED
        own_logits = (query * key).sum(2, keepdim=True)  # [B, H, 1, C]
        weights = torch.cat([past_logits, own_logits], dim=2).mul_(self.scale).softmax(2)
        past_weights, own_weights = weights.split(self.n_past, dim=2)
        mixed: Tensor = (past_values @ past_weights).addcmul_(own_weights, value)  # [B, H, d, C]
        return mixed.flatten(1, 2).mT


class WindowTransformer(nn.Module):
    """Transformer layers over the window, and an MLP over their outputs and the user.

    Args:
        train: The training rows.
        genres: The items' genres, [n_items, genres]. There may be no columns.
        params: The model's settled parameters.
    """

    genres: Tensor
    layers: Any  # of `WindowLayer`; a `ModuleList` hides the types of its members
    mlp: Any  # of `nn.Linear`

    def __init__(self, train: Train, genres: Array, params: Any) -> None:
        super().__init__()
        size = params.hidden_size
        self.n_past = params.window - 1
        attention_width = params.n_heads * max(3 * params.head_size, params.window)
        self.widest = max(size, attention_width, params.inner_size, *params.layers)
        self.item = nn.Embedding(train.n_items + 1, size)
        self.user = nn.Embedding(train.n_users + 1, size)
        self.output = nn.Embedding(train.n_items, size + 1)
        self.position = nn.Embedding(params.window, size)
        for table in (self.item, self.user, self.output, self.position):
            nn.init.normal_(table.weight, std=0.05)

        # A first row for padding, and a last column so that data without genres has one.
        self.register_buffer("genres", F.pad(torch.from_numpy(genres), (0, 1, 1, 0)))
        self.genre = nn.Linear(self.genres.shape[1], size, bias=False)
        self.rating = nn.Linear(1, size, bias=False)
        nn.init.normal_(self.genre.weight, std=0.02)
        nn.init.normal_(self.rating.weight, std=0.05)

        # Under `next_item` the slot is mostly blank, so a candidate starts out changing little.
        is_rating = params.objective == "rating"
        self.candidate_scale = nn.Parameter(torch.tensor(1.0 if is_rating else 0.1))
        self.latest_item_scale = nn.Parameter(torch.tensor(0.0 if is_rating else 0.5))
        self.profile = FeatureEncoder(demographics(train.user_features), _ATTRIBUTE_SIZE)
        self.layers = nn.ModuleList(WindowLayer(params) for _ in range(params.n_layers))
        self.dropout = nn.Dropout(params.dropout)

        # The MLP's first layer is split in two, so that all candidates share the larger part.
        context_size = self.n_past * size + size + _ATTRIBUTE_SIZE * len(self.profile)
        self.from_context = nn.Linear(context_size, params.layers[0])
        self.from_candidate = nn.Linear(size, params.layers[0], bias=False)
        self.mlp = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([*params.layers, size + 1]))

    def items(self) -> Tensor:
        """Id plus genre vectors, [1 + n_items, D]. Row 0 is padding, and the blank candidate."""
        genre_vectors: Tensor = self.genre(self.genres)
        return self.item.weight + genre_vectors

    def outputs(self) -> Tensor:
        """Each item's bias and weights in the last layer, [n_items, 1 + D]."""
        return self.output.weight + F.pad(self.items()[1:], (1, 0))

    def forward(self, past: Tensor, ratings: Tensor, user: Tensor, candidates: Tensor) -> Tensor:
        """Give each candidate a state, whose dot product with its `outputs()` is its logit.

        Args:
            past: Item indices plus 1, left-padded with 0, [B, P].
            ratings: Their standardised ratings, [B, P].
            user: The vector of the user's id, then those of their attributes, [B, U].
            candidates: Item indices plus 1, or 0 for a blank, [B, C].

        Returns:
            States [B, C, 1 + D].
        """
        items = self.items()
        past_tokens = self._embed_past(past, ratings, items)
        candidate_tokens = F.embedding(candidates.T, self._as_candidates(items))
        tokens = _normalised(torch.cat([past_tokens, candidate_tokens]))  # [T, B, D]
        padding = (past.T == 0).float().contiguous()
        for layer in self.layers:
            tokens = layer(tokens, padding)
        past_tokens, candidate_tokens = tokens.split([self.n_past, candidates.shape[1]])

        hidden = self._last_hidden(self._context(past_tokens, user), candidate_tokens)
        states: Tensor = self.mlp[-1](hidden) + self._skipped(past_tokens, user)
        return states.transpose(0, 1)

    def all_logits(self, past: Tensor, ratings: Tensor, user: Tensor, table: Tensor) -> Tensor:
        """With every item as a candidate, its state times its row of `table`, [B, n_items].

        It reads the queries as `forward` does, but does a query's or an item's own work only once.
        """
        items = self.items()
        past_tokens = _normalised(self._embed_past(past, ratings, items))  # [P, B, D]
        padding = (past == 0).float()
        past_heads = []
        for layer in self.layers:
            past_heads.append(layer.heads(past_tokens.transpose(0, 1)))
            past_tokens = layer(past_tokens, padding.T)
        context = self._context(past_tokens, user)[:, None]  # [B, 1, width]

        # The MLP's last layer is linear, so it can be applied to the table instead of each pair.
        last_layer = self.mlp[-1]
        logits = F.linear(self._skipped(past_tokens, user) + last_layer.bias, table)
        row_slices, column_slices = tiles(len(past), len(table), self.widest)
        for columns in column_slices:
            last_weights = table[columns] @ last_layer.weight  # [C, width]
            first_tokens = _normalised(self._as_candidates(items[1:][columns]))[None]  # [1, C, D]
            first_heads = self.layers[0].heads(first_tokens)
            for rows in row_slices:
                n_rows = len(past[rows])
                tokens = first_tokens.expand(n_rows, -1, -1)
                heads = first_heads.expand(-1, n_rows, -1, -1, -1)
                for depth, layer in enumerate(self.layers):
                    if depth > 0:  # from here on, a candidate's token depends on the query
                        heads = layer.heads(tokens)
                    of_past = past_heads[depth][:, rows]
                    attended = layer.attend_to_past(heads, of_past, padding[rows])
                    tokens = layer.update(tokens, attended)
                hidden = self._last_hidden(context[rows], tokens)
                logits[rows, columns] += hidden.mul_(last_weights).sum(2)
        return logits

    def _embed_past(self, past: Tensor, ratings: Tensor, items: Tensor) -> Tensor:
        """The past items' tokens before they are normalised, [P, B, D]."""
        return (
            F.embedding(past.T, items)
            + ratings.T[..., None] * self.rating.weight.T
            + self.position.weight[:-1, None]
        )

    def _as_candidates(self, items: Tensor) -> Tensor:
        """Rows of `items()` -> their tokens as candidates, before they are normalised."""
        return items * self.candidate_scale + self.position.weight[-1]

    def _context(self, past_tokens: Tensor, user: Tensor) -> Tensor:
        """The part of the MLP's first layer that a query's candidates share, [B, width]."""
        inputs = torch.cat([*past_tokens, user.to(past_tokens.dtype)], dim=1)  # [B, P * D + U]
        context: Tensor = self.from_context(inputs)
        return context

    def _last_hidden(self, context: Tensor, candidate_tokens: Tensor) -> Tensor:
        """What the MLP's last layer reads of each candidate, [..., width]."""
        hidden: Tensor = context + self.from_candidate(candidate_tokens)
        for layer in self.mlp[:-1]:
            hidden = layer(self._activate(hidden))
        return self._activate(hidden)

    def _activate(self, hidden: Tensor) -> Tensor:
        activated: Tensor = self.dropout(F.leaky_relu(hidden, inplace=not self.training))
        return activated

    def _skipped(self, past_tokens: Tensor, user: Tensor) -> Tensor:
        """The user's id and the latest item skip the MLP, to learn much faster, [B, 1 + D]."""
        id_vectors = user[:, : past_tokens.shape[2]]
        return F.pad(id_vectors + self.latest_item_scale * past_tokens[-1], (1, 0))


def _normalised(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens.to(working_type(tokens)), tokens.shape[-1:])
