"""Carrying the user's corrections over to the rest of the scan, and finding what to check."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import expit

from bone_masking.classification.context import affinities, crf_labels, pair_targets
from bone_masking.classification.linear import Linear, logistic, squared_hinge
from bone_masking.supervoxels.features import Features
from vertebra_labeler.shared.base.volume import Array

from .canvas import NO_PROBE, Canvas, VoxelPatch
from .strokes import Strokes
from .touch_up import Reader

# A sample of untouched supervoxels keeps asking for the old answers. It counts for far more than
# the strokes can, so that a few of them cannot overturn the rest of the scan.
_ANCHORS = 6000
_ANCHOR_OBSERVATIONS = 3000.0
_MOST_STROKE_OBSERVATIONS = 50.0
_UNMASKED_LOGIT = 3.0  # A segment that began empty is taken to be 95% sure of that.
# Of the priors that hold each weight near where it was. The pairwise SVM has no anchors.
_UNARY_PRECISION = 100.0
_PAIRWISE_PRECISION = 2000.0
_SPREAD_GAIN = 1.5  # Over 1, so that a correction outweighs the same mistake beside it.
_SPREAD_STEPS = 4.0  # Its effect falls to a third in so many steps between like supervoxels.
_SPREAD_LIMIT = 8 * _SPREAD_STEPS  # Beyond this, its effect is under a thousandth.
_EDGE_STEPS = 4.0  # What a unit of log affinity, or of compressed density, adds to a step.
_REGION_LEVEL = 2  # The size of the groups that are offered for checking.


@dataclass(frozen=True)
class LearnedEdit:
    """The voxels to add and to remove, and the record of strokes after that."""

    added: VoxelPatch | None
    removed: VoxelPatch | None
    strokes: Strokes


def present_labels(canvas: Canvas, read: Reader, strokes: Strokes) -> Array:
    """Whether each supervoxel is in the segment, judged by one of its voxels."""
    labels, probed = strokes.decided.copy(), canvas.probes != NO_PROBE
    labels[probed] = read(
        np.transpose(np.unravel_index(canvas.probes[probed], canvas.scan.voxels.shape))
    )
    return labels


def learn(canvas: Canvas, read: Reader, strokes: Strokes) -> LearnedEdit | None:
    """The edit that the user's corrections suggest, or None if they have set no candidate yet.

    What they have set, by any tool, never changes.
    """
    present = present_labels(canvas, read, strokes)
    fixed = strokes.painted | (present != strokes.decided)
    count = len(canvas.logits)
    if not fixed[:count].any():
        return None
    labels = present.copy()
    labels[:count] = _relabelled(canvas, present[:count], fixed[:count], strokes.masked)
    pieces = []
    for label in (True, False):
        flipping = (labels == label) & (present != label)
        if piece := canvas.piece(flipping):
            # A supervoxel that is only partly in the segment has been edited by voxel.
            index = piece.indices()
            owners = canvas.owners(index)
            edited = np.zeros(canvas.count, bool)
            edited[owners[read(index) == label]] = True
            piece.mask[tuple((index[edited[owners]] - piece.start).T)] = False
            labels[edited], fixed[edited] = present[edited], True
        pieces.append(piece if piece and piece.mask.any() else None)
    return LearnedEdit(pieces[0], pieces[1], replace(strokes, painted=fixed, decided=labels))


def _relabelled(canvas: Canvas, present: Array, fixed: Array, masked: bool) -> Array:
    """The candidates' labels after learning from those that are `fixed`, which stay."""
    features, classifier = canvas.features, canvas.classifier
    before = canvas.logits if masked else np.full(features.graph.count, -_UNMASKED_LOGIT)
    logits = _relearnt_logits(features, before, present, fixed)
    affinity = _relearnt_affinities(features, classifier.classifiers["pairwise"], present, fixed)
    _spread_corrections(logits, features, affinity, before, fixed & (present != (before > 0)))
    logits[fixed] = np.where(present[fixed], np.inf, -np.inf)
    return crf_labels(features, logits, affinity, classifier.crf_strength)


def _relearnt_logits(features: Features, before: Array, present: Array, fixed: Array) -> Array:
    columns = features.columns | {"logit": before}
    anchors = np.random.default_rng(0).permutation(np.flatnonzero(~fixed))[:_ANCHORS]
    rows = np.r_[np.flatnonzero(fixed), anchors]
    counts = np.r_[
        np.full(fixed.sum(), min(1, _MOST_STROKE_OBSERVATIONS / fixed.sum())),
        np.full(len(anchors), _ANCHOR_OBSERVATIONS / max(len(anchors), 1)),
    ]
    # It starts as the classifier that gives back the old logit unchanged.
    unary = Linear.standardising(columns)
    unary.weights[-2:] = unary.scales[-1], unary.means[-1]
    targets = np.where(fixed, present, expit(before))[rows]
    chosen = {name: values[rows] for name, values in columns.items()}
    return unary.refitted(chosen, targets, counts, logistic, _UNARY_PRECISION).scores(columns)


def _relearnt_affinities(
    features: Features, pairwise: Linear, present: Array, fixed: Array
) -> Array:
    same, areas = pair_targets(features.graph, present, fixed)
    known = np.flatnonzero(areas)
    pairs = {name: values[known] for name, values in features.of_pairs().items()}
    weights = np.full(len(known), min(1, _MOST_STROKE_OBSERVATIONS / max(len(known), 1)))
    pairwise = pairwise.refitted(pairs, same[known], weights, squared_hinge, _PAIRWISE_PRECISION)
    return affinities(pairwise, features)


def _spread_corrections(
    logits: Array, features: Features, affinity: Array, before: Array, corrected: Array
) -> None:
    """Moves `logits` in place, as a mistake tends to go on through what is like it and joins it."""
    graph, density = features.graph, features.columns["intensity: mean"]
    contrast = np.abs(density[graph.first] - density[graph.second])
    lengths = 1 + _EDGE_STEPS * (contrast - np.log(affinity + 1e-6))
    paths = sparse.csr_matrix((lengths, (graph.first, graph.second)), (graph.count, graph.count))
    for sign, sources in ((1, corrected & (before <= 0)), (-1, corrected & (before > 0))):
        if sources.any():
            steps, _, nearest = csgraph.dijkstra(
                paths, False, np.flatnonzero(sources), True, limit=_SPREAD_LIMIT, min_only=True
            )
            # The surer the model was of its mistake, the more it takes to outweigh it nearby.
            mistake = _SPREAD_GAIN * np.abs(before)[nearest.clip(0)]
            logits += sign * mistake * np.exp(-steps / _SPREAD_STEPS)


def doubtful_regions(canvas: Canvas, present: Array, strokes: Strokes) -> Array:
    """Supervoxels to look at, one for each small region, with the most volume at risk first."""
    count = len(canvas.logits)
    wrong = expit(np.where(present[:count], -canvas.logits, canvas.logits))
    settled = (strokes.painted | (present != strokes.decided) | (canvas.probes == NO_PROBE))[:count]
    risk = np.where(settled, 0, canvas.features.sizes * wrong**2)
    regions = canvas.group_of(np.arange(count), _REGION_LEVEL)
    order = np.lexsort((-risk, regions, -np.bincount(regions, risk)[regions]))
    worst = order[np.diff(regions[order], prepend=-1) != 0]
    return worst[risk[worst] > 0]
