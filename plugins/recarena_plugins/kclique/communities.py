"""k-clique communities of a graph in which users with the same profile are one weighted node."""

from itertools import islice

import networkx as nx
import numpy as np
from scipy.sparse import csr_array, diags_array, triu
from scipy.sparse.csgraph import connected_components

from recarena import Array, CannotRun

MAX_CLIQUES = 10_000


def k_clique_communities(linked: csr_array, sizes: Array, k: int) -> csr_array:
    """Find communities by clique percolation (Palla et al., 2005).

    Users of one profile have the same neighbours, so a maximal clique takes all of them or none.
    Maximal cliques of at least k users are in one community if they share k - 1.

    Args:
        linked: The graph, [profiles, profiles].
        sizes: How many users have each profile, [profiles].
        k: The least number of users in a clique.

    Returns:
        Sparse booleans [communities, profiles]: which profiles each community holds.

    Raises:
        CannotRun: There are too many maximal cliques.
    """
    graph = nx.from_scipy_sparse_array(triu(linked, k=1))
    # A column such as income leaves most users alone, and they must not count as cliques.
    too_small = [profile for profile in nx.isolates(graph) if sizes[profile] < k]
    graph.remove_nodes_from(too_small)
    found = list(islice(nx.find_cliques(graph), MAX_CLIQUES + 1))
    if len(found) > MAX_CLIQUES:
        raise CannotRun(
            f"the profile graph has over {MAX_CLIQUES:,} maximal cliques; raise `threshold`"
        )
    cliques = [clique for clique in found if sizes[clique].sum() >= k]
    if not cliques:
        return csr_array((0, len(sizes)), dtype=bool)

    profiles = np.concatenate(cliques)
    clique_of = np.repeat(np.arange(len(cliques)), [len(clique) for clique in cliques])
    ones = np.ones(len(profiles), np.float32)
    members = csr_array((ones, (clique_of, profiles)), shape=(len(cliques), len(sizes)))
    shared_users = members @ diags_array(sizes.astype(np.float32)) @ members.T  # [cliques, cliques]
    adjacent = (shared_users >= k - 1).astype(np.int8)
    n_communities, community_of = connected_components(adjacent, directed=False)
    cells = (community_of[clique_of], profiles)
    return csr_array((ones.astype(bool), cells), shape=(n_communities, len(sizes)))
