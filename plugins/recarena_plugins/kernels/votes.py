"""The votes of similar sessions, which are strongest near the item that they share with a query."""

import numpy as np
from scipy.sparse import csr_array

from recarena import Array
from recarena_plugins.kernels.compiling import MATRIX, ROWS, VECTOR, Rows, kernel, rows_of


def votes(
    profiles: csr_array, neighbours: csr_array, sessions: Rows, by_distance: Array, backward: float
) -> Array:
    """Sum the neighbours' votes for their items.

    A neighbour's anchor is the last of its rows among those whose item weighs most in the profile.

    Args:
        profiles: [B, n_items].
        neighbours: The weight of each query's neighbours, [B, sessions].
        sessions: The items of each session, in order.
        by_distance: The vote for a row that is 0, 1, ... rows from the anchor, for any session.
        backward: The factor for rows before the anchor.

    Returns:
        [B, n_items].
    """
    result = np.zeros(profiles.shape, np.float32)
    _add_votes(rows_of(profiles), rows_of(neighbours), sessions, by_distance, backward, result)
    return result


@kernel(ROWS, ROWS, ROWS, VECTOR, "float32", MATRIX)
def _add_votes(
    profiles: Rows,
    neighbours: Rows,
    sessions: Rows,
    by_distance: Array,
    backward: np.float32,
    result: Array,
) -> None:
    profile_starts, profile_items, profile_weights = profiles
    neighbour_starts, neighbour_sessions, neighbour_weights = neighbours
    session_starts, session_items, _ = sessions
    profile = np.zeros(result.shape[1], np.float32)
    for query in range(len(result)):
        for entry in range(profile_starts[query], profile_starts[query + 1]):
            profile[profile_items[entry]] = profile_weights[entry]
        for entry in range(neighbour_starts[query], neighbour_starts[query + 1]):
            session, weight = neighbour_sessions[entry], neighbour_weights[entry]
            items = session_items[session_starts[session] : session_starts[session + 1]]
            anchor, heaviest = 0, np.float32(0)
            for place, item in enumerate(items):
                if profile[item] >= heaviest:
                    anchor, heaviest = place, profile[item]
            for place in range(anchor):
                result[query, items[place]] += backward * weight * by_distance[anchor - place]
            for place in range(anchor, len(items)):
                result[query, items[place]] += weight * by_distance[place - anchor]
        for entry in range(profile_starts[query], profile_starts[query + 1]):
            profile[profile_items[entry]] = 0
