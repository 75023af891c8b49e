"""Mistakes made on purpose in the bone network's output, for painting to learn and be scored on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from bone_masking.masker import SupervoxelScan
from bone_masking.painting.covering import dilated
from bone_masking.supervoxels.channels import LOGIT_STEP, Channels, packed_logits
from bone_masking.supervoxels.features import describe
from bone_masking.supervoxels.grid import box_of, slices_of
from bone_masking.supervoxels.partition import candidates, partition
from vertebra_labeler.shared.base.volume import Array

LEAST_ML, MOST_ML = 0.5, 30.0
SURE_LOGIT = 7.0
_MARGIN = 4  # Voxels between one error and the next.
_REACH = 36  # Voxels from an error's first to its furthest.
_WEAK_LOGIT, _WEAK_STEP = 2.0, 6.0  # A step through weaker bone, as at a joint, is this long.
_LEAST_FALSE_HU, _LEAST_SEED_HU = 65, 95  # Cartilage is as faint as this.
_DENSEST_HU = 400  # What is denser is no likelier to be mistaken.
_BESIDE_BONE_ODDS = 2
_SURROUNDINGS = 9  # In steps of two voxels.
_FLESH_HU, _LEAST_FLESH = -200, 0.7  # Of the surroundings. Parts of the table have less.
_TRIES_PER_ERROR = 12
_LEAST_BORROWED_ML = 0.1
_SPECK_SHARE = 0.25  # Specks left round a missed piece would trace its edge.
_TRACE = 0.3  # The share of its right answer that shows through a doubtful network's wrong one.
_EDGE_SLOPE, _EDGE_LOGIT = 2 * SURE_LOGIT, 0.75  # Across a blurred edge, and the least beside it.


@dataclass(frozen=True)
class SeededError:
    missed: bool  # Whether it is missed bone, or else false bone.
    box: tuple[slice, ...]  # On the working grid.
    voxels: Array  # A mask of the box.


class Seeder:
    """Makes errors, well apart from each other, against a decision that is taken for the truth."""

    def __init__(self, parsed: SupervoxelScan, chosen: Array, random: np.random.Generator):
        self._parsed, self._chosen, self._random = parsed, chosen, random
        self._working = parsed.channels.scan
        self.bone = np.append(chosen, False)[parsed.supervoxels.labels]
        self._logits = parsed.channels.logits
        self._near_bone = dilated(self.bone)
        self._taken = np.zeros_like(self.bone)
        self._smooth = ndimage.uniform_filter(self._working.voxels, 3)
        self._voxel_ml = self._working.spacing.prod() / 1000

    def missed(self, count: int, within: Array | None = None) -> list[SeededError]:
        """Pieces of bone. Each starts on a bone's surface, so that thin bones get their share."""
        surface = self.bone & dilated(~self.bone)
        starts = np.flatnonzero(surface if within is None else surface & within)
        return self._errors(count, starts, np.ones(len(starts)), self._piece_of_bone)

    def false(self, count: int, within: Array | None = None) -> list[SeededError]:
        """Pieces of what is dense but no bone, within the patient.

        As with real errors, the denser, thinner and nearer to bone that it is, the likelier.
        """
        beside = dilated(self._near_bone)
        dense = (self._smooth > _LEAST_SEED_HU) & ~beside
        starts = np.flatnonzero(dense if within is None else dense & within)
        cells = tuple(axis // 2 for axis in np.unravel_index(starts, dense.shape))

        def share_around(mask: Array) -> Array:
            return ndimage.uniform_filter(mask[::2, ::2, ::2].astype("f4"), _SURROUNDINGS)[cells]

        odds = (self._smooth.ravel()[starts].clip(max=_DENSEST_HU) - _LEAST_FALSE_HU) * 1.0
        odds /= (0.1 + share_around(dense)) ** 2
        odds *= np.where(dilated(beside).ravel()[starts], _BESIDE_BONE_ODDS, 1)
        odds *= share_around(self._smooth > _FLESH_HU) > _LEAST_FLESH
        return self._errors(count, starts, odds, self._piece_of_dense)

    def borrow_errors(self, other: Array) -> None:
        """Takes on the errors in another network's packed logits, but not its view of each edge."""
        self._logits = np.where(self._round_errors(other > 0), other, self._logits)

    def mended(self, other: Array) -> Array:
        """Another model's mask without its errors, but still with its own view of each edge."""
        return np.where(self._round_errors(other), self.bone, other)

    def parsed_with(self, errors: Iterable[tuple[SeededError, float]]) -> SupervoxelScan:
        """The scan as parsed by a network that made these errors, each with this sureness.

        At `SURE_LOGIT`, its output keeps no trace of the edges that it got wrong. An error's own
        edge is as soft as a network's, or that would give it away.
        """
        logits = self._logits.copy()
        for error, sureness in errors:
            part, bone = logits[error.box] * LOGIT_STEP, self.bone[error.box]
            if error.missed:
                zone = dilated(dilated(dilated(error.voxels)))
                trace = _TRACE * (part - SURE_LOGIT).clip(max=0)
                level = (trace - sureness).clip(min=-SURE_LOGIT)
                rest = _soft_logits(bone & ~error.voxels, SURE_LOGIT, level)
                part = np.where(zone, np.minimum(part, rest), part)
            else:
                zone = dilated(dilated(error.voxels))
                blob = _soft_logits(error.voxels, sureness, part.clip(max=0))
                part = np.where(zone, np.maximum(part, blob), part)
            logits[error.box] = packed_logits(part)
        channels = Channels(self._working, logits)
        supervoxels = partition(channels, candidates(channels))
        return SupervoxelScan(channels, supervoxels, describe(channels, supervoxels))

    def _round_errors(self, other: Array) -> Array:
        """The voxels in and near the places where another mask is off by more than one voxel."""
        cores = (other & ~self._near_bone) | (self.bone & ~dilated(other))
        pieces = ndimage.label(cores)[0]
        large = np.bincount(pieces[cores], minlength=1) * self._voxel_ml > _LEAST_BORROWED_ML
        return dilated(dilated(dilated(large[pieces])))

    def _errors(
        self,
        count: int,
        starts: Array,
        odds: Array,
        grow: Callable[[Array, tuple[slice, ...], int], Array],
    ) -> list[SeededError]:
        errors: list[SeededError] = []
        tries = count * _TRIES_PER_ERROR
        for start in self._random.choice(starts, tries, p=odds / odds.sum()) if odds.any() else ():
            millilitres = LEAST_ML * (MOST_ML / LEAST_ML) ** self._random.random()
            index = np.array(np.unravel_index(start, self.bone.shape))
            low = np.maximum(index - _REACH, 0)
            box = slices_of(low, index + _REACH)
            if self._taken.ravel()[start]:
                continue
            voxels = grow(index - low, box, round(millilitres / self._voxel_ml))
            fits = LEAST_ML <= voxels.sum() * self._voxel_ml <= MOST_ML
            if fits and not self._taken[box][voxels].any():
                errors.append(self._take(bool(self.bone.ravel()[start]), low, voxels))
            if len(errors) == count:
                break
        return errors

    def _take(self, missed: bool, low: Array, voxels: Array) -> SeededError:
        start, stop = box_of(voxels, _MARGIN)
        box, voxels = slices_of(low + start, low + stop), voxels[slices_of(start, stop)]
        self._taken[box] |= ndimage.maximum_filter(voxels, 2 * _MARGIN + 1)
        return SeededError(missed, box, voxels)

    def _piece_of_bone(self, start: Array, box: tuple[slice, ...], size: int) -> Array:
        """The nearest supervoxels, by paths through the bone."""
        features, labels = self._parsed.features, self._parsed.supervoxels.labels[box]
        graph, logits = features.graph, features.columns["network: logit"]
        inside = self._chosen[graph.first] & self._chosen[graph.second]
        first, second = graph.first[inside], graph.second[inside]
        lengths = np.linalg.norm(features.middles[first] - features.middles[second], axis=1)
        lengths *= np.where(np.minimum(logits[first], logits[second]) < _WEAK_LOGIT, _WEAK_STEP, 1)
        paths = sparse.csr_matrix((lengths, (first, second)), (graph.count, graph.count))
        distances = csgraph.dijkstra(paths, False, labels[tuple(start)], limit=3.0 * _REACH)
        nearest = np.argsort(distances)[: np.isfinite(distances).sum()]
        piece = np.zeros(graph.count + 1, bool)
        piece[nearest[: np.searchsorted(features.sizes[nearest].cumsum(), size) + 1]] = True
        return _joined_to(start, piece[labels])

    def _piece_of_dense(self, start: Array, box: tuple[slice, ...], size: int) -> Array:
        """The nearest voxels that are about as dense as the first, most often with their rim."""
        smooth = self._smooth[box]
        least = max(
            _LEAST_FALSE_HU, min(smooth[tuple(start)], _DENSEST_HU) * self._random.uniform(0.6, 0.9)
        )
        like = _joined_to(start, (smooth > least) & ~self._near_bone[box])
        index = np.argwhere(like)
        stretch = self._random.normal(np.eye(3), 0.25)  # Or a part of an organ would be a ball.
        distances = np.square((index - start) @ stretch).sum(1)
        like[tuple(index[np.argsort(distances)[size:]].T)] = False
        like = _joined_to(start, like)
        rim = ndimage.binary_dilation(like) if self._random.random() < 0.8 else like
        return rim & ~self.bone[box]


def _soft_logits(mask: Array, inside: float, outside: Array) -> Array:
    """Logits that are positive in a mask, but for its specks, and change over a few voxels."""
    blurred = ndimage.gaussian_filter(mask * 1.0, 1)
    slope = _EDGE_SLOPE * (blurred - 0.5)
    beyond = np.maximum(slope, outside).clip(max=-_EDGE_LOGIT)
    return np.where(mask & (blurred > _SPECK_SHARE), slope.clip(_EDGE_LOGIT, inside), beyond)


def _joined_to(start: Array, mask: Array) -> Array:
    pieces = ndimage.label(mask)[0]
    return mask & (pieces == pieces[tuple(start)])
