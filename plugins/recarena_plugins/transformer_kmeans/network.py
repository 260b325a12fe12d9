"""The window transformer. Past movies do not attend to the candidate, so C candidates share their work."""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recarena import Array, Train
from recarena.nn import BANNED, FeatureEncoder, working_type
from recarena_plugins.inputs import demographics


class WindowLayer(nn.Module):
    """A post-norm transformer layer over P past movies followed by C candidates: [P + C, B, D]."""

    def __init__(self, params: Any) -> None:
        super().__init__()
        size, width = params.hidden_size, params.n_heads * params.head_size
        self.project, self.merge = nn.Linear(size, 3 * width), nn.Linear(width, size)
        self.widen, self.narrow = (
            nn.Linear(size, params.inner_size),
            nn.Linear(params.inner_size, size),
        )
        self.norms = nn.ModuleList([nn.LayerNorm(size), nn.LayerNorm(size)])
        self.dropout = nn.Dropout(params.dropout)
        self.n_past, self.scale = params.window - 1, params.head_size**-0.5
        self.n_heads = params.n_heads

    def forward(self, tokens: Tensor, padding: Tensor) -> Tensor:
        tokens = self.norms[0](
            tokens + self.dropout(self.merge(self._attend(tokens, padding)).view_as(tokens))
        )
        hidden = F.leaky_relu(self.widen(tokens))
        return self.norms[1](tokens + self.dropout(self.narrow(hidden)))  # type: ignore[no-any-return]

    def _attend(self, tokens: Tensor, padding: Tensor) -> Tensor:
        """Each token attends to itself and the other past movies.

        Matrix products of so few keys are slow, so this works elementwise, along the batch.
        """
        length, n_past = len(tokens), self.n_past
        projected = torch.addmm(
            self.project.bias[:, None], self.project.weight, tokens.flatten(0, 1).T
        )
        query, key, value = projected.view(
            3, self.n_heads, -1, 1, *tokens.shape[:2]
        )  # [H, d, 1, T, B]
        past_keys, past_values = (
            part[:, :, 0, :n_past, None] for part in (key, value)
        )  # [H, d, P, 1, B]
        twice = torch.eye(n_past, length, device=tokens.device)[..., None]  # a past movie's own key
        on_past = (query * past_keys).sum(1) + ((padding[:, None] + twice) * BANNED).to(query.dtype)
        weights = (torch.cat([on_past, (query * key).sum(1)], 1) * self.scale).softmax(
            1
        )  # [H, P + 1, T, B]
        of_past, own = weights[:, None].to(value.dtype).split(n_past, 2)
        mixed = (of_past * past_values).sum(2, keepdim=True) + own * value
        return mixed.view(-1, length * tokens.shape[1]).T  # type: ignore[no-any-return]


class WindowTransformer(nn.Module):
    genres: Tensor

    def __init__(self, train: Train, genres: Array, params: Any) -> None:
        super().__init__()
        size = params.hidden_size
        self.movie, self.user = (
            nn.Embedding(train.n_items + 1, size),
            nn.Embedding(train.n_users + 1, size),
        )
        self.output = nn.Embedding(train.n_items, size + 1)
        self.position = nn.Embedding(params.window, size)
        for table in (self.movie, self.user, self.output, self.position):
            nn.init.normal_(table.weight, std=0.05)
        self.register_buffer("genres", F.pad(torch.from_numpy(genres), (0, 1, 1, 0)))
        self.genre, self.rating = (
            nn.Linear(self.genres.shape[1], size, bias=False),
            nn.Linear(1, size, bias=False),
        )
        nn.init.normal_(self.genre.weight, std=0.02)
        nn.init.normal_(self.rating.weight, std=0.05)
        self.gate = nn.Parameter(torch.tensor(1.0 if params.objective == "rating" else 0.1))
        self.recency = nn.Parameter(torch.tensor(0.0 if params.objective == "rating" else 0.5))
        self.profile = FeatureEncoder(demographics(train.user_features), 8)
        self.layers = nn.ModuleList(WindowLayer(params) for _ in range(params.n_layers))
        self.dropout, self.n_past = nn.Dropout(params.dropout), params.window - 1
        self.of_context = nn.Linear(params.window * size + 8 * len(self.profile), params.layers[0])
        self.of_candidate = nn.Linear(size, params.layers[0], bias=False)
        self.mlp = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([*params.layers, size + 1]))

    def movies(self) -> Tensor:
        """Id and genre vectors [n_items + 1, D]. Row 0 is padding, and the blank candidate."""
        return self.movie.weight + self.genre(self.genres)  # type: ignore[no-any-return]

    def outputs(self) -> Tensor:
        """Each movie's bias and weights in the last layer, [n_items, D + 1]."""
        return self.output.weight + F.pad(self.movies()[1:], (1, 0))

    def forward(self, past: Tensor, ratings: Tensor, user: Tensor, candidates: Tensor) -> Tensor:
        """Past movies and ratings [B, P], the user [B, U], candidates [B, C] -> states [B, C, D + 1]."""
        movies, positions = self.movies(), self.position.weight
        earlier = (
            F.embedding(past.T, movies)
            + ratings.T[..., None] * self.rating.weight.T
            + positions[:-1, None]
        )
        tokens = torch.cat([earlier, F.embedding(candidates.T, movies * self.gate + positions[-1])])
        tokens = F.layer_norm(tokens.to(working_type(tokens)), tokens.shape[-1:])
        for layer in self.layers:
            tokens = layer(tokens, (past.T == 0).float().contiguous())
        # The first dense layer reads the flattened window and the user; only its last part varies.
        seen, tried = tokens.split([self.n_past, candidates.shape[1]])
        hidden: Tensor = self.of_context(
            torch.cat([*seen, user.to(tokens.dtype)], 1)
        ) + self.of_candidate(tried)
        for layer in self.mlp:
            hidden = layer(self.dropout(F.leaky_relu(hidden)))
        # Short cuts from the user's id and the latest movie to the last layer, which learns much sooner so.
        direct = user[:, : seen.shape[2]] + self.recency * seen[-1]
        return (hidden + F.pad(direct, (1, 0))).transpose(0, 1)
