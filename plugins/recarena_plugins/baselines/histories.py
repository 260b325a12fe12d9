"""Histories as sparse rows, in which older items weigh less."""

import numpy as np
from scipy.sparse import csr_array, vstack

from recarena import Array, Context, Queries, Ragged, Train

_WEEK = 7 * 24 * 60 * 60  # seconds


def ages(histories: Ragged) -> Array:
    """For each value, how many follow it in its row, [N]."""
    rows, positions = histories.places()
    return np.asarray(histories.lengths[rows] - 1 - positions)


def behind_latest(column: Ragged) -> Array:
    """For each value, by how much the last of its row exceeds it, [N]."""
    return np.asarray(np.repeat(column.padded(1), column.lengths) - column.values)


def basket_ages(train: Train, queries: Queries) -> Array:
    """For each row of the histories, how many baskets follow its own, [N].

    Where the data has no baskets or sessions, each row is one. Where it has no order, all are one.
    """
    if not train.has_order:
        return np.zeros(queries.histories.lengths.sum(), np.int64)
    if queries.sessions is None:
        return ages(queries.histories)
    return behind_latest(queries.sessions)


def weighted(histories: Ragged, weights: Array, n_items: int) -> csr_array:
    """[B, n_items], from a weight for each value of the histories. Repeats add up."""
    rows, items = histories.flat()
    places = rows.astype(np.int32), items.astype(np.int32)
    return csr_array((weights.astype(np.float32), places), shape=(len(histories), n_items))


def faded(
    train: Train, queries: Queries, fading: float, time_fading: float, now: Array | None = None
) -> csr_array:
    """Weigh each row by (1 + later rows) ^ -fading * (1 + weeks until now) ^ -time_fading.

    Args:
        train: The training rows. If they have no order, every row weighs 1.
        queries: B histories.
        fading: The exponent of the rows.
        time_fading: The exponent of the weeks.
        now: A time for each query, [B]. By default it is that of the query's latest row.

    Returns:
        Sparse [B, n_items].
    """
    histories, times = queries.histories, queries.times
    if not train.has_order:
        return weighted(histories, np.ones(histories.lengths.sum()), train.n_items)
    gaps = behind_latest(times) if now is None else np.repeat(now, times.lengths) - times.values
    weeks = (gaps / (_WEEK * train.ticks_per_second)).clip(0).astype(np.float32)
    weights = (1 + ages(histories).astype(np.float32)) ** -fading * (1 + weeks) ** -time_fading
    return weighted(histories, weights, train.n_items)


def next_item_examples(
    train: Train, steps: int, fading: float, time_fading: float, context: Context
) -> tuple[csr_array, csr_array]:
    """For each training row, the faded `steps` rows before it, and its item: [rows, n_items]."""
    before = train.before(np.arange(len(train))).tail(steps)
    context.reserve(48 * int(before.histories.lengths.sum()), "The table of each row's history")
    sources = [
        faded(train, before.take(rows), fading, time_fading, train.times[rows])
        for rows in before.histories.chunks()
    ]
    targets = weighted(Ragged.of_matrix(train.items[:, None]), np.ones(len(train)), train.n_items)
    return csr_array(vstack(sources)), targets
