"""Drawing negatives by a sampler's weights. A case's draws depend on no other case."""

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases
from recarena.api.inputs import Train
from recarena.api.randomness import as_uniform, mix, salt
from recarena.api.sampler import Sampler
from recarena.errors import ContractError, blaming
from recarena.evaluation.scoring import batches

_MOST_DRAWS = 2**21  # held at once
_FINEST_WEIGHT = 2.0**-32  # relative to the largest


def sample_negatives(sampler: Sampler, name: str, cases: Cases, train: Train) -> Ragged:
    """For each case, distinct items from outside its targets and its masked items."""
    keys = mix(cases.keys, salt(name, 0))
    size = min(sampler.params.size, train.n_items)
    with blaming(f"the sampler {name}"):
        weights = _checked(sampler.item_weights(train), (train.n_items,))
        if cases.allowed is not None:
            weights = weights * cases.allowed
        first_query = cases.queries.take(np.arange(1))
        drawn = []
        if sampler.query_weights(train, first_query) is None:  # all queries share the weights
            weights = _whole(weights)
            for rows in cases.seen.chunks():
                negatives = draw_negatives(keys[rows], _excluded(cases, rows), weights, size)
                drawn.append(negatives.padded(size))
        else:
            for rows in batches(len(cases), train.n_items):
                factors = sampler.query_weights(train, cases.queries.take(rows))
                own_weights = weights * _checked(factors, (len(rows), train.n_items))
                own_weights[_excluded(cases, rows).flat()] = 0
                drawn.append(_race(keys[rows], own_weights, size))
    return _without_padding(np.vstack(drawn))


def _excluded(cases: Cases, rows: Array) -> Ragged:
    excluded: Ragged = cases.masked[rows].joined(cases.targets[rows])
    return excluded


def _checked(returned: Array | None, shape: tuple[int, ...]) -> Array:
    weights = np.asarray(returned, np.float64)
    if weights.shape != shape:
        raise ContractError(f"its weights have shape {weights.shape}, where {shape} was expected")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ContractError("its weights must be finite, and 0 or more")
    return weights


def _whole(weights: Array) -> Array:
    """Whole numbers in the same proportions. Sums of those are exact on every machine."""
    if not weights.any():
        raise ContractError("all of its weights are 0")
    if (weights % 1).any() or weights.max() > 1 / _FINEST_WEIGHT:
        weights = np.ceil(weights / weights.max() / _FINEST_WEIGHT)
    return weights.astype(np.int64)


def draw_negatives(keys: Array, excluded: Ragged, weights: Array, size: int) -> Ragged:
    """For each key, `size` distinct items outside `excluded`, drawn by whole weights [n_items].

    A key fixes an endless stream of draws, and the first allowed ones are kept. Where that
    stream is slow to give enough, a race among the rest ends it. A row with too few allowed
    items gets them all.
    """
    n_items = len(weights)
    size = min(size, n_items)
    chosen = np.full((len(keys), size), -1)
    waiting = np.arange(len(keys))
    n_draws = size + size // 2 + 8
    while len(waiting):
        n_batches = -(-len(waiting) * n_draws // _MOST_DRAWS)
        for rows in np.array_split(waiting, n_batches):
            draws = _stream(keys[rows], weights, n_draws)
            chosen[rows] = _first_allowed(draws, excluded[rows], n_items, size)
        waiting = waiting[chosen[waiting, -1] < 0]
        n_draws *= 3
        if n_draws > n_items:
            break
    for batch in batches(len(waiting), n_items):
        rows = waiting[batch]
        chosen[rows] = _completed(chosen[rows], keys[rows], excluded[rows], weights)
    return _without_padding(chosen)


def _stream(keys: Array, weights: Array, n_draws: int) -> Array:
    """The first draws for each key, with replacement, [keys, n_draws]."""
    words = mix(keys[:, None], np.arange(n_draws))
    tickets = (words % np.uint64(weights.sum())).astype(np.int64)
    if (weights == 1).all():
        return tickets
    return np.searchsorted(np.cumsum(weights), tickets, side="right")


def _first_allowed(draws: Array, excluded: Ragged, n_items: int, size: int) -> Array:
    """Each row's first `size` distinct draws that are not excluded, padded with -1."""
    # Draws get turns from 1, and exclusions turn 0. Sorted by row, item and turn, a draw is
    # allowed if it comes first among its equals. The three are packed into one number.
    n_rows, n_draws = draws.shape
    n_turns = n_draws + 1
    excluded_rows, excluded_items = excluded.flat()
    exclusions = (excluded_rows * n_items + excluded_items) * n_turns
    drawn_pairs = np.arange(n_rows)[:, None] * n_items + draws
    packed = np.concatenate([exclusions, (drawn_pairs * n_turns + np.arange(1, n_turns)).ravel()])
    pairs, turns = np.divmod(np.sort(packed), n_turns)
    is_first = (np.diff(pairs, prepend=-1) != 0) & (turns > 0)

    is_allowed = np.zeros(draws.shape, bool)
    is_allowed[pairs[is_first] // n_items, turns[is_first] - 1] = True
    places = np.cumsum(is_allowed, axis=1) - 1
    is_kept = is_allowed & (places < size)
    chosen = np.full((n_rows, size), -1)
    chosen[np.nonzero(is_kept)[0], places[is_kept]] = draws[is_kept]
    return chosen


def _completed(chosen: Array, keys: Array, excluded: Ragged, weights: Array) -> Array:
    """Short rows of `chosen`, filled from the items that are still allowed."""
    size = chosen.shape[1]
    so_far = _without_padding(chosen)
    left = np.tile(weights, (len(keys), 1))
    left[excluded.joined(so_far).flat()] = 0
    more = Ragged.of_matrix(_race(keys, left, size))
    return so_far.joined(more).head(size).padded(size)


def _race(keys: Array, weights: Array, size: int) -> Array:
    """Draw without replacement by weights [B, n_items]: the items whose random waits are shortest.

    Returns:
        Items in the order of their draw, [B, size], padded with -1.
    """
    words = mix(~keys[:, None], np.arange(weights.shape[1]))
    with np.errstate(divide="ignore"):
        waits = -np.log(as_uniform(words)) / weights
    winners = np.argpartition(waits, size - 1, axis=1)[:, :size]
    waits = np.take_along_axis(waits, winners, axis=1)
    winners = np.where(np.isfinite(waits), winners, -1)
    return np.take_along_axis(winners, np.argsort(waits, axis=1), axis=1)


def _without_padding(chosen: Array) -> Ragged:
    """Each row's items in ascending order."""
    ordered = np.sort(chosen, axis=1)
    return Ragged.of_matrix(ordered).where(ordered.ravel() >= 0)
