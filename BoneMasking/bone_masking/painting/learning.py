"""Carrying the user's corrections over to the rest of the scan, and finding what to check."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import expit

from bone_masking.classification.context import affinities, crf_labels, pair_targets
from bone_masking.classification.linear import Linear, logistic, squared_hinge
from vertebra_labeler.shared.base.volume import Array

from .canvas import NO_PROBE, Canvas, VoxelPatch
from .strokes import Strokes
from .touch_up import Reader

_ANCHORS, _ANCHOR_OBSERVATIONS = 6000, 3000.0
_MOST_STROKE_OBSERVATIONS = 50.0
_UNMASKED_LOGIT = 3.0
_SPREAD_GAIN, _SPREAD_STEPS = 1.5, 4.0
_PRECISION = 100.0  # Of the prior that holds each weight near where it was.
_REGION_LEVEL = 2


@dataclass(frozen=True)
class LearnedEdit:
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
    """None if the user has set no candidate yet. What they set, by any tool, never changes."""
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
    features, classifier, graph = canvas.features, canvas.classifier, canvas.features.graph
    before = canvas.logits if masked else np.full(graph.count, -_UNMASKED_LOGIT)
    corrected = fixed & (present != (before > 0))

    # The classifier starts from its own answers, which a sample of the rest goes on asking for.
    columns = features.columns | {"logit": before}
    anchors = np.random.default_rng(0).permutation(np.flatnonzero(~fixed))[:_ANCHORS]
    rows = np.r_[np.flatnonzero(fixed), anchors]
    counts = np.r_[
        np.full(fixed.sum(), min(1, _MOST_STROKE_OBSERVATIONS / fixed.sum())),
        np.full(len(anchors), _ANCHOR_OBSERVATIONS / max(len(anchors), 1)),
    ]
    unary = Linear.standardising(columns)
    unary.weights[-2:] = unary.scales[-1], unary.means[-1]
    targets = np.where(fixed, present, expit(before))[rows]
    unary = unary.refitted(
        {n: v[rows] for n, v in columns.items()}, targets, counts, logistic, _PRECISION
    )

    same, areas = pair_targets(graph, present, fixed)
    known = np.flatnonzero(areas)
    pairs = {name: values[known] for name, values in features.of_pairs().items()}
    weights = np.full(len(known), min(1, _MOST_STROKE_OBSERVATIONS / max(len(known), 1)))
    pairwise = classifier.classifiers["pairwise"].refitted(
        pairs, same[known], weights, squared_hinge, 2000.0
    )
    affinity = affinities(pairwise, features)

    # A mistake tends to go on through whatever is like it and joined to it.
    density = features.columns["intensity: mean"]
    lengths = (
        1 - 4 * np.log(affinity + 1e-6) + 4 * np.abs(density[graph.first] - density[graph.second])
    )
    paths = sparse.csr_matrix((lengths, (graph.first, graph.second)), (graph.count, graph.count))
    logits = unary.scores(columns)
    for sign, sources in ((1, corrected & present), (-1, corrected & ~present)):
        if sources.any():
            steps, _, nearest = csgraph.dijkstra(
                paths, False, np.flatnonzero(sources), True, limit=8 * _SPREAD_STEPS, min_only=True
            )
            # The surer the model was of its mistake, the more it takes to outweigh it nearby.
            mistake = _SPREAD_GAIN * np.abs(before)[nearest.clip(0)]
            logits += sign * mistake * np.exp(-steps / _SPREAD_STEPS)
    logits[fixed] = np.where(present[fixed], np.inf, -np.inf)
    return crf_labels(features, logits, affinity, classifier.crf_strength)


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
