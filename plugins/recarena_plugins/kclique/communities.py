"""k-clique communities of a graph in which users with the same profile are one weighted node."""

from itertools import islice

import networkx as nx
import numpy as np
from scipy.sparse import csr_array, diags_array, triu
from scipy.sparse.csgraph import connected_components

from recarena import Array, CannotRun

MOST_CLIQUES = 10_000


def k_clique_communities(linked: csr_array, sizes: Array, k: int) -> csr_array:
    """Which profiles each community holds, as sparse booleans [communities, profiles].

    `linked` is the graph [profiles, profiles], and `sizes` counts each profile's users.

    Users of one profile have the same neighbours, so a maximal clique takes all of them or none.
    Maximal cliques of at least k users percolate where they share k - 1.
    """
    graph = nx.from_scipy_sparse_array(triu(linked, k=1))
    # A column such as income leaves most users alone, and they must not count as cliques.
    too_small = [profile for profile in nx.isolates(graph) if sizes[profile] < k]
    graph.remove_nodes_from(too_small)
    found = list(islice(nx.find_cliques(graph), MOST_CLIQUES + 1))
    if len(found) > MOST_CLIQUES:
        raise CannotRun(
            f"the profile graph has over {MOST_CLIQUES:,} maximal cliques; raise `threshold`"
        )
    cliques = [clique for clique in found if sizes[clique].sum() >= k]
    if not cliques:
        return csr_array((0, len(sizes)), dtype=bool)
    rows, profiles = (
        np.repeat(np.arange(len(cliques)), [len(c) for c in cliques]),
        np.concatenate(cliques),
    )
    members = csr_array(
        (np.ones(len(rows), np.float32), (rows, profiles)), shape=(len(cliques), len(sizes))
    )
    shared = members @ diags_array(sizes.astype(np.float32)) @ members.T
    count, labels = connected_components((shared >= k - 1).astype(np.int8), directed=False)
    held = np.ones(len(rows), bool)
    return csr_array((held, (labels[rows], profiles)), shape=(count, len(sizes)))
