"""The negatives that a user's targets are ranked against (protocol rule 3)."""

import re
from dataclasses import dataclass

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.data.hashing import mix
from recarena.errors import unknown

MOST_NEGATIVES = 10_000
_CELLS = 2**21  # draws held at once


@dataclass(frozen=True)
class CandidateRule:
    method: str  # full, fixed, uniform or popular
    size: int = 0

    @classmethod
    def parse(cls, name: str) -> "CandidateRule":
        if name in ("full", "fixed"):
            return cls(name)
        if not (match := re.fullmatch(r"(uniform|popular)([1-9]\d*)", name)):
            size = re.sub(r"\D", "", name).lstrip("0") or "100"
            raise ValueError(
                unknown("candidate set", name, ["full", f"uniform{size}", f"popular{size}"])
            )
        if int(match[2]) > MOST_NEGATIVES:
            raise ValueError(
                f"{name} is past the limit of {MOST_NEGATIVES:,} negatives; use `full`"
            )
        return cls(match[1], int(match[2]))


def draw_negatives(keys: Array, excluded: Ragged, weights: Array, size: int) -> Ragged:
    """For each user, `size` distinct items outside `excluded`, drawn in proportion to whole weights.

    A user's key fixes an endless stream of draws, and the first allowed ones are kept, so the result
    for one user depends on no other. A user with too few allowed items gets them all.
    """
    size = min(size, len(weights))
    chosen = np.full((len(keys), size), -1)
    waiting, n_draws = np.arange(len(keys)), size + size // 2 + 8
    while len(waiting):
        for rows in np.array_split(waiting, -(-len(waiting) * n_draws // _CELLS)):
            chosen[rows] = _first_allowed(
                _stream(keys[rows], weights, n_draws), excluded[rows], len(weights), size
            )
        waiting, n_draws = waiting[chosen[waiting, -1] < 0], n_draws * 3
        if n_draws > len(weights):
            break
    for row in waiting:
        _complete(chosen[row], keys[row : row + 1], excluded[row], weights)
    chosen.sort(axis=1)
    return Ragged.grouped(chosen[chosen >= 0], np.nonzero(chosen >= 0)[0], len(keys))


def _stream(keys: Array, weights: Array, n_draws: int) -> Array:
    total = int(weights.sum())
    tickets = (mix(keys[:, None], np.arange(n_draws)) % np.uint64(total)).astype(np.int64)
    return (
        tickets
        if (weights == 1).all()
        else np.searchsorted(np.cumsum(weights), tickets, side="right")
    )


def _first_allowed(draws: Array, excluded: Ragged, n_items: int, size: int) -> Array:
    rows, banned = excluded.flat()
    pairs = draws + np.arange(len(draws))[:, None] * n_items
    # Sorted by pair and then by turn, with exclusions as turn 0, an allowed draw heads its group.
    turns = draws.shape[1] + 1
    keys = np.sort(
        np.concatenate(
            [(rows * n_items + banned) * turns, (pairs * turns + np.arange(1, turns)).ravel()]
        )
    )
    pair, turn = np.divmod(keys, turns)
    heads = (np.diff(pair, prepend=-1) != 0) & (turn > 0)
    allowed = np.zeros(draws.shape, bool)
    allowed[pair[heads] // n_items, turn[heads] - 1] = True
    places = np.cumsum(allowed, axis=1) - 1
    allowed &= places < size
    chosen = np.full((len(draws), size), -1)
    chosen[np.nonzero(allowed)[0], places[allowed]] = draws[allowed]
    return chosen


def _complete(chosen: Array, key: Array, excluded: Array, weights: Array) -> None:
    """Fill one user's list by an exponential race among the items left, which always ends."""
    left = weights > 0
    left[excluded] = left[chosen[chosen >= 0]] = False
    items = np.flatnonzero(left)
    uniform = ((mix(~key, items) >> np.uint64(12)) + 0.5) / 2.0**52
    free = np.flatnonzero(chosen < 0)[: len(items)]
    chosen[free] = items[np.argsort(-np.log(uniform) / weights[items], kind="stable")[: len(free)]]
