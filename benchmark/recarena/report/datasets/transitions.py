"""A yardstick for the order of a dataset: leave-one-out with counts of what follows what."""

import numpy as np
from scipy.sparse import csr_array

from recarena.api.arrays import Array

STEPS = 5  # how far apart two rows may be, and how many of a history's last items are asked
CUTOFF = 10
LEAST_ROWS = 3  # of a scored user: one each for training, validation and the test
_BATCH = 250  # users


def transition_gains(
    users: Array, items: Array, is_scored: Array, n_items: int, masks_seen: bool
) -> Array:
    """NDCG@10 of each scored user's last row, among all items.

    As on a board, a user's last two rows are not learnt from, and the history is all but the
    last. An item that follows another `d` steps later counts `1 / d`. An item's score is the sum
    of its counts after the history's last five items, the `d`th from the end weighing `1 / d`.

    Args:
        users: The user of each row. Rows stand by user, and then from first to last.
        items: The item of each row.
        is_scored: For each user index, whether to score them. They need `LEAST_ROWS` rows.
        n_items: The size of the catalogue.
        masks_seen: Whether the history's items are left out, so that a repeated target is a miss.

    Returns:
        A figure for each scored user, in the order of their indices.
    """
    n_later = np.cumsum(np.bincount(users))[users] - 1 - np.arange(len(users))
    transitions = _count_transitions(items, n_later, n_items)

    def by_user(is_taken: Array, weights: Array) -> csr_array:
        cells = (users[is_taken], items[is_taken])
        matrix = csr_array((weights[is_taken], cells), shape=(len(is_scored), n_items))
        return matrix[np.flatnonzero(is_scored)]

    in_history = n_later > 0
    recent = by_user(in_history & (n_later <= STEPS), 1 / np.maximum(n_later, 1))
    seen = by_user(in_history, np.ones(len(users), bool))
    targets = items[(n_later == 0) & is_scored[users]]

    gains = []
    for start in range(0, len(targets), _BATCH):
        batch = slice(start, start + _BATCH)
        scores = recent[batch] @ transitions
        if masks_seen:
            scores = scores - scores.multiply(seen[batch])
        gains.append(_gains(scores, targets[batch]))
    return np.concatenate(gains)


def _count_transitions(items: Array, n_later: Array, n_items: int) -> csr_array:
    counts = csr_array((n_items, n_items))
    for distance in range(1, STEPS + 1):
        earlier = np.flatnonzero(n_later - distance >= 2)  # so the later row is a training row
        weights = np.full(len(earlier), 1 / distance)
        cells = (items[earlier], items[earlier + distance])
        counts = counts + csr_array((weights, cells), shape=counts.shape)
    return counts


def _gains(scores: csr_array, targets: Array) -> Array:
    """A target with no score is a miss. Equal scores go by the items' indices, which are random."""
    cases = np.repeat(np.arange(len(targets)), np.diff(scores.indptr))
    is_target = scores.indices == targets[cases]
    target_scores = np.zeros(len(targets))
    target_scores[cases[is_target]] = scores.data[is_target]

    to_beat = target_scores[cases]
    wins_tie = (scores.data == to_beat) & (scores.indices < targets[cases])
    is_ahead = (scores.data > to_beat) | wins_tie
    ranks = 1 + np.bincount(cases[is_ahead], minlength=len(targets))
    is_hit = (target_scores > 0) & (ranks <= CUTOFF)
    return np.where(is_hit, 1 / np.log2(ranks + 1), 0)
