"""Numbering the ribs of one side: by the vertebra that each joins, or else by its neighbours."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from bone_masking.supervoxels.graph import Graph
from vertebra_labeler.shared.base.volume import Array, unit

UNPLACED = -1000
# From the line through the vertebrae's centres: a rib's head and neck lie within the first, and
# something of the rib must lie within the second for it to count as joined.
_NECK_MM, _HEAD_MM = 48.0, 40.0
_NECK_ABOVE_CENTRE = 0.3  # In vertebrae. A rib joins the upper half of its own.
_LEAST_NECK_VOXELS = 40
_TANGENT_MM = 18.0
_NEIGHBOUR_MM = 42.0  # The widest step from one rib to the next.
_GAP_MM = 30.0  # The widest gap within one rib.
_ALONG, _ACROSS = 0.8, 0.45  # Cosines with a rib's course.


@dataclass(frozen=True)
class Ribs:
    """The supervoxels that are rib, on one side."""

    graph: Graph
    sizes: Array
    middles: Array


def place_ribs(ribs: Ribs, spine: Array) -> Array:
    """The place of the vertebra that each supervoxel's rib belongs to.

    `spine` has the centres of consecutive vertebrae from the head down. A place is an index into
    it, which may lie beyond its ends, or `UNPLACED`.
    """
    return _counted_on(ribs, _grown(ribs, _necks(ribs, spine)))


def _along_spine(points: Array, spine: Array) -> tuple[Array, Array]:
    """Each point's distance from the spine's line, and its fractional place along that line."""
    knots = np.vstack([2 * spine[0] - spine[1], spine, 2 * spine[-1] - spine[-2]])
    steps = np.arange(0, len(knots) - 1, 0.05)
    line = np.transpose([np.interp(steps, np.arange(len(knots)), axis) for axis in knots.T])
    distances, nearest = KDTree(line).query(points)
    return distances, steps[nearest] - 1


def _necks(ribs: Ribs, spine: Array) -> Array:
    """The place of each supervoxel that is in the head or neck of a rib."""
    distances, heights = _along_spine(ribs.middles, spine)
    close, places = distances < _NECK_MM, np.full(len(distances), UNPLACED)
    pieces = ribs.graph.pieces(close)
    for piece in np.unique(pieces[close]):
        members = np.flatnonzero(pieces == piece)
        nearest = distances[members].min()
        if nearest < _HEAD_MM and ribs.sizes[members].sum() >= _LEAST_NECK_VOXELS:
            own = heights[members] + _NECK_ABOVE_CENTRE
            # Where the mask joins two necks, they are parted by height alone.
            is_single = np.ptp(own) < 1.2
            head = np.median(own[distances[members] < nearest + 12])
            places[members] = np.rint(head if is_single else own)
    return places


def _grown(ribs: Ribs, places: Array) -> Array:
    """Each place carried along its rib. A thin bridge to another rib counts as a long way."""
    graph, seeds = ribs.graph, np.flatnonzero(places != UNPLACED)
    if not len(seeds):
        return places
    lengths = np.linalg.norm(ribs.middles[graph.first] - ribs.middles[graph.second], axis=1)
    ends = graph.first.astype(np.int32), graph.second.astype(np.int32)
    links = sparse.csr_array((lengths * (1 + 4 / graph.area), ends), (graph.count,) * 2)
    *_, sources = csgraph.dijkstra(links, False, seeds, return_predecessors=True, min_only=True)
    return np.where(sources >= 0, places[sources.clip(0)], UNPLACED)


def _counted_on(ribs: Ribs, places: Array) -> Array:
    """Places the pieces that reach no vertebra, beginning with the one that is best supported."""
    pieces = ribs.graph.pieces(places)
    placed = dict(zip(pieces.tolist(), places.tolist(), strict=True))
    relations = _relations(ribs, pieces, places == UNPLACED)
    while True:
        votes: Counter[tuple[int, int]] = Counter()
        for (piece, other, step), weight in relations.items():
            if placed[piece] == UNPLACED and placed[other] != UNPLACED:
                votes[piece, placed[other] + step] += weight
        if not votes:
            return np.array([placed[piece] for piece in pieces.tolist()], int)
        (piece, place), _ = votes.most_common(1)[0]
        placed[piece] = place


def _relations(ribs: Ribs, pieces: Array, loose: Array) -> Counter[tuple[int, int, int]]:
    """The evidence that a loose piece is so many ribs below another piece: -1, 0 or 1."""
    relations: Counter[tuple[int, int, int]] = Counter()
    tree = KDTree(ribs.middles)
    for member in np.flatnonzero(loose):
        near = np.array(tree.query_ball_point(ribs.middles[member], _NEIGHBOUR_MM))
        offsets = ribs.middles[near] - ribs.middles[member]
        distances = np.linalg.norm(offsets, axis=1)
        own = pieces[near] == pieces[member]
        around = (
            offsets[distances < _TANGENT_MM]
            if own.sum() < 4
            else offsets[own & (distances < _TANGENT_MM)]
        )
        course = np.linalg.svd(around - around.mean(0), full_matrices=False)[2][0]
        cosines = np.abs(unit(offsets) @ course)
        beside = cosines < _ACROSS
        for step, lies in (
            (0, (cosines > _ALONG) & (distances < _GAP_MM)),
            (1, beside & (offsets[:, 2] > 0)),
            (-1, beside & (offsets[:, 2] < 0)),
        ):
            if (found := np.flatnonzero(lies & ~own)).size:
                other = pieces[near[found[distances[found].argmin()]]]
                relations[int(pieces[member]), int(other), step] += int(ribs.sizes[member])
    return relations
