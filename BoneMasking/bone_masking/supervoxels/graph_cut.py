"""The exact best two-way labelling of a graph."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from vertebra_labeler.shared.base.volume import Array

from .graph import Graph

_FLOW_UNITS = 2**30  # scipy's capacities, and their total, are 32-bit integers.
_FINEST_UNIT = 1e-3


def best_labels(graph: Graph, gains: Array, costs: Array) -> Array:
    """Maximises the gains of the chosen nodes, less the costs of the edges that are cut.

    An infinite gain, of either sign, fixes a node's label.
    """
    labels, nodes = gains > 0, np.arange(graph.count)
    # A node whose gain outweighs all of its edges is settled, and then weighs on its neighbours.
    while len(nodes):
        labels[nodes] = gains > 0
        undecided = np.abs(gains) < graph.edge_sums(costs)
        if undecided.mean() > 0.95 and np.isfinite(gains).all():
            labels[nodes] = _minimum_cut(graph, gains, costs)
            break
        gains = gains + graph.neighbour_sums(np.where(gains > 0, 1, -1) * ~undecided, costs)
        graph = replace(graph, area=costs).among(undecided)
        nodes, gains, costs = nodes[undecided], gains[undecided], graph.area
    return labels


def _minimum_cut(graph: Graph, gains: Array, costs: Array) -> Array:
    nodes, source, sink = np.arange(graph.count), graph.count, graph.count + 1
    tails = np.r_[graph.first, graph.second, np.where(gains > 0, source, nodes)]
    heads = np.r_[graph.second, graph.first, np.where(gains > 0, nodes, sink)]
    unit = max(max(np.abs(gains).sum(), costs.max()) / _FLOW_UNITS, _FINEST_UNIT * costs.mean())
    capacities = np.rint(np.r_[costs, costs, np.abs(gains)] / unit).astype(np.int32)
    ends = tails.astype(np.int32), heads.astype(np.int32)
    network = sparse.csr_matrix((capacities, ends), (sink + 1, sink + 1))
    residual = network - csgraph.maximum_flow(network, source, sink).flow
    reached = csgraph.breadth_first_order(residual > 0, source, return_predecessors=False)
    return np.isin(nodes, reached)
