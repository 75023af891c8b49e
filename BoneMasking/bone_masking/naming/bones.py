"""From each supervoxel's chances to whole bones, each of one kind and one side."""

import numpy as np
from scipy import sparse

from bone_masking.kinds import LEFT_SIDE, NAME_OF_SIDE, NO_SIDE, RIGHT_SIDE, Kind
from bone_masking.supervoxels.graph import Graph
from bone_masking.supervoxels.graph_cut import best_labels
from vertebra_labeler.shared.base.volume import Array

from .skeleton import Skeleton

# All that a supervoxel can be called. Ribs and vertebrae are numbered later.
_NAMES = [
    (kind, side)
    for kind in Kind
    for side in ((LEFT_SIDE, RIGHT_SIDE) if kind.has_sides else (NO_SIDE,))
]
_KINDS, _SIDES = np.array(_NAMES).T
_JOINTS = (
    (Kind.SKULL, Kind.VERTEBRA),
    (Kind.VERTEBRA, Kind.RIB),
    (Kind.VERTEBRA, Kind.SACRUM),
    (Kind.VERTEBRA, Kind.HIP_BONE),
    (Kind.SACRUM, Kind.HIP_BONE),
    (Kind.HIP_BONE, Kind.FEMUR),
    (Kind.FEMUR, Kind.OTHER),
    (Kind.RIB, Kind.STERNUM),
    (Kind.RIB, Kind.CLAVICLE),
    (Kind.RIB, Kind.SCAPULA),
    (Kind.STERNUM, Kind.CLAVICLE),
    (Kind.CLAVICLE, Kind.SCAPULA),
    (Kind.SCAPULA, Kind.HUMERUS),
    (Kind.HUMERUS, Kind.OTHER),
    *((Kind.STRAY, kind) for kind in Kind),
)
# Costs are in the unit of one voxel's negative log chance, for each voxel face of contact.
_JOINT_COST, _IMPOSSIBLE_COST = 3.0, 40.0
_CUT_COST = 6.0
_PIECE_COST = 100.0  # Of being a piece at all, so that a crumb needs strong evidence to stay.
_LEAST_CHANCE = 0.005
_SMOOTHING_ROUNDS, _MERGING_ROUNDS = 2, 4
# A piece keeps a name that is this likely on average. Otherwise it is Other bone.
_SURE_ENOUGH = 0.6
_LEAST_TRUNK_VOXELS = 1500  # 5 mL.


def kinds_and_sides(skeleton: Skeleton) -> tuple[Array, Array]:
    """Each supervoxel's `Kind` and side."""
    left = skeleton.left[:, None]
    of_side = np.select([_SIDES == LEFT_SIDE, _SIDES == RIGHT_SIDE], [left, 1 - left], 1)
    chances = skeleton.kinds[:, _KINDS] * of_side
    names = _smoothed(skeleton.graph, chances).argmax(1)
    costs = -np.log(chances + _LEAST_CHANCE) * skeleton.sizes[:, None]
    for _ in range(_MERGING_ROUNDS):
        names = _merged(skeleton.graph, names, skeleton.sizes, costs)
    names = _parted_at_joints(skeleton.graph, names, costs)
    pieces = skeleton.graph.pieces(names)
    agreeing = np.bincount(pieces, skeleton.sizes * chances[np.arange(len(names)), names])
    sure = (agreeing >= _SURE_ENOUGH * np.bincount(pieces, skeleton.sizes))[pieces]
    kinds, sides = np.where(sure, _KINDS[names], Kind.OTHER), _SIDES[names]
    kinds[_of_unknown_side(skeleton, kinds, sides)] = Kind.OTHER
    return kinds, np.where(kinds == Kind.OTHER, NO_SIDE, sides)


def _of_unknown_side(skeleton: Skeleton, kinds: Array, sides: Array) -> Array:
    """The long bones of a scan that shows neither the trunk nor a pair of limbs to judge by."""
    in_limb = np.isin(kinds, (Kind.HUMERUS, Kind.FEMUR))
    in_trunk = (kinds >= Kind.VERTEBRA) & ~in_limb
    left, right = (skeleton.middles[in_limb & (sides == side), 0] for side in NAME_OF_SIDE)
    is_pair = len(left) > 0 and len(right) > 0 and left.min() > right.max()
    return in_limb & (not is_pair and skeleton.sizes[in_trunk].sum() < _LEAST_TRUNK_VOXELS)


def _parted_at_joints(graph: Graph, names: Array, costs: Array) -> Array:
    """Moves the border of each two bones to where the mask is narrowest, by a graph cut.

    The network sees too coarsely to find a joint, but the mask leaves most of one open.
    """
    names, ends = names.copy(), np.sort([names[graph.first], names[graph.second]], 0)
    for one, other in np.unique(ends[:, ends[0] != ends[1]], axis=1).T:
        both = (names == one) | (names == other)
        among = graph.among(both)
        is_one = best_labels(among, costs[both, other] - costs[both, one], _CUT_COST * among.area)
        names[both] = np.where(is_one, one, other)
    return names


def _contact_costs() -> Array:
    """What it costs for two names to touch: little where the skeleton has a joint between them."""
    meets = np.zeros((len(Kind), len(Kind)), bool)
    meets[tuple(np.transpose(_JOINTS))] = True
    meets = (meets | meets.T)[np.ix_(_KINDS, _KINDS)] & (np.outer(_SIDES, _SIDES) >= 0)
    meets |= np.outer(_KINDS == Kind.HIP_BONE, _KINDS == Kind.HIP_BONE)  # At the pubis.
    return np.where(meets, _JOINT_COST, _IMPOSSIBLE_COST) * ~np.eye(len(_NAMES), dtype=bool)


def _smoothed(graph: Graph, chances: Array) -> Array:
    links = _links(graph)
    around = links.sum(1)[:, None]
    for _ in range(_SMOOTHING_ROUNDS):
        chances = chances + links @ chances / np.maximum(around, 1)
    return chances


def _links(graph: Graph) -> sparse.csr_array:
    """The area that each two regions share, as a symmetric matrix."""
    links = sparse.csr_array((graph.area, (graph.first, graph.second)), (graph.count,) * 2)
    return links + links.T


def _merged(graph: Graph, names: Array, sizes: Array, costs: Array) -> Array:
    """Gives each piece the name of a larger one that it touches, where that costs less."""
    pieces = graph.pieces(names)
    between = graph.contracted(pieces)
    members = sparse.csr_array((np.ones(len(pieces)), (pieces, np.arange(len(pieces)))))
    own = np.empty(between.count, int)
    own[pieces] = names
    contact = _links(between) @ np.eye(len(_NAMES))[own]
    total = members @ costs + contact @ _contact_costs()
    total[np.arange(between.count), own] += _PIECE_COST

    piece_sizes, allowed = members @ sizes, np.eye(len(_NAMES), dtype=bool)[own]
    first_is_smaller = piece_sizes[between.first] < piece_sizes[between.second]
    smaller = np.where(first_is_smaller, between.first, between.second)
    allowed[smaller, own[np.where(first_is_smaller, between.second, between.first)]] = True
    return np.where(allowed, total, np.inf).argmin(1)[pieces]
