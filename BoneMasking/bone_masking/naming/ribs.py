"""Numbering the ribs of one side: by the vertebra that each joins, or else by its neighbours."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from bone_masking.supervoxels.graph import Graph
from vertebra_labeler.shared.base.volume import Array, unit

UNPLACED = -1000
# A rib joins a vertebra if it comes this near to the line through their centres.
_NECK_REACH_MM, _NECK_LENGTH_MM = 57.0, 12.0
_LEAST_NECK_VOXELS = 80
# Heights are in vertebrae. Necks lie above their own vertebra's centre, but for the last two, which
# slope down at once. These are places from the last rib's, and how far above the necks lie there.
_NECK_ABOVE_CENTRE = ((-3, -2, -1, 0), (0.4, 0.3, 0.05, -0.2))
_FURTHEST_NECK = 0.8
_TALLEST_NECK = 1.9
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


def place_ribs(ribs: Ribs, spine: Array, last_rib: int) -> tuple[Array, set[int]]:
    """The place of the vertebra that each supervoxel's rib belongs to, and the trusted places.

    `spine` has the centres of consecutive vertebrae from the head down. A place is an index into
    it, which may lie beyond its ends, or `UNPLACED`. `last_rib` is the place of the last
    thoracic vertebra. A place is trusted if its rib's neck is seen beside its vertebra, and no
    other neck contradicts the count.
    """
    necks, all_fit = _necks(ribs, spine, last_rib)
    trusted = set(necks[necks != UNPLACED].tolist()) if all_fit else set()
    return _counted_on(ribs, _grown(ribs, necks)), trusted


def _along_spine(points: Array, spine: Array) -> tuple[Array, Array]:
    """Each point's distance from the spine's line, and its fractional place along that line."""
    knots = np.vstack([2 * spine[0] - spine[1], spine, 2 * spine[-1] - spine[-2]])
    steps = np.arange(0, len(knots) - 1, 0.05)
    line = np.transpose([np.interp(steps, np.arange(len(knots)), axis) for axis in knots.T])
    distances, nearest = KDTree(line).query(points)
    return distances, steps[nearest] - 1


def _necks(ribs: Ribs, spine: Array, last_rib: int) -> tuple[Array, bool]:
    """The place of each supervoxel in the neck of a rib, and whether each neck has a vertebra.

    No two necks get the same place.
    """
    distances, heights = _along_spine(ribs.middles, spine)
    heights += np.interp(heights - last_rib, *_NECK_ABOVE_CENTRE)
    necks = _find_necks(ribs, distances, heights)
    places, all_fit = np.full(len(distances), UNPLACED), True
    if necks:
        choices = np.arange(-len(necks) - 1, len(spine) + len(necks) + 1)
        errors = np.array([np.median(heights[neck]) - choices for neck in necks])
        weights = np.sqrt([ribs.sizes[neck].sum() for neck in necks])
        chosen = linear_sum_assignment(weights[:, None] * errors**2)[1]
        for neck, choice, error in zip(necks, chosen, errors, strict=True):
            if abs(error[choice]) < _FURTHEST_NECK:
                places[neck] = choices[choice]
            elif -0.5 < np.median(heights[neck]) < len(spine) - 0.5:
                all_fit = False
    return places, all_fit


def _find_necks(ribs: Ribs, distances: Array, heights: Array) -> list[Array]:
    """The supervoxels at the inner end of each piece of rib that comes near the spine."""
    close, necks = distances < _NECK_REACH_MM + _NECK_LENGTH_MM, []
    pieces = ribs.graph.pieces(close)
    for piece in np.unique(pieces[distances < _NECK_REACH_MM]):
        members = np.flatnonzero(pieces == piece)
        # Where the mask joins the necks of several ribs, they are parted by height alone.
        is_several = np.ptp(heights[members]) > _TALLEST_NECK
        parts = np.rint(heights[members]) * is_several
        for part in (members[parts == each] for each in np.unique(parts)):
            nearest = distances[part].min()
            if nearest < _NECK_REACH_MM and ribs.sizes[part].sum() >= _LEAST_NECK_VOXELS:
                necks.append(part[distances[part] < nearest + _NECK_LENGTH_MM])
    return necks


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
