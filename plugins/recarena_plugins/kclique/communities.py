"""k-clique communities of a graph in which users with the same profile are one weighted node."""

from itertools import islice

import networkx as nx
import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from recarena import Array, CannotRun

MOST_CLIQUES = 10_000


def k_clique_communities(linked: Array, sizes: Array, k: int) -> Array:
    """Which profiles each community holds, [communities, profiles].

    Users of one profile have the same neighbours, so a maximal clique takes all of them or none.
    Maximal cliques of at least k users percolate where they share k - 1.
    """
    graph = nx.from_numpy_array(linked & ~np.eye(len(linked), dtype=bool), edge_attr=None)
    found = list(islice(nx.find_cliques(graph), MOST_CLIQUES + 1))
    if len(found) > MOST_CLIQUES:
        raise CannotRun(
            f"the profile graph has over {MOST_CLIQUES:,} maximal cliques; raise `threshold`"
        )
    cliques = [clique for clique in found if sizes[clique].sum() >= k]
    if not cliques:
        return np.zeros((0, len(sizes)), bool)
    rows, profiles = (
        np.repeat(np.arange(len(cliques)), [len(c) for c in cliques]),
        np.concatenate(cliques),
    )
    members = csr_array(
        (np.ones(len(rows), np.float32), (rows, profiles)), shape=(len(cliques), len(sizes))
    )
    shared = members @ diags_array(sizes.astype(np.float32)) @ members.T
    count, labels = connected_components((shared >= k - 1).astype(np.int8), directed=False)
    communities = np.zeros((count, len(sizes)), bool)
    communities[labels[rows], profiles] = True
    return communities
