"""Correcting a mask by voxel: a scribble spreads, by graph cut, as far as the image's edges."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.graph import Graph, voxel_graph
from bone_masking.supervoxels.graph_cut import best_labels
from bone_masking.supervoxels.grid import slices_of
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

from .canvas import VoxelPatch
from .labels import Reader

LEAST_REACH_MM = 5.0
_MOST_VOXELS = 70_000
_MOST_BLOCKS = 4000  # A cut through so many nodes is quick.
_PLAIN_GAIN = 1.5  # A voxel that goes this far against its block gets a say of its own.
_FIRM_GAIN = 1e3  # It outweighs a block, and unlike infinity it can be summed with its opposite.
_CELLS_PER_REACH = 8  # One seed in each such cell is enough to measure distances from.
_BINS = np.linspace(-2.7, 3.8, 64)
_SMOOTHNESS = 1.2  # The cost of a cut through even tissue, against log odds of -3 to 2 a voxel.
_EDGE_STEP = 0.3  # In compressed density: about 50 HU of soft tissue. A cut there is cheaper.
_FAR_PENALTY = 1.5  # Log odds lost at the full reach, so that the change fades with distance.


def touch_up(
    scan: Volume, read: Reader, seeds: Array, label: bool, earlier: Array, reach: float
) -> VoxelPatch | None:
    """The voxels within `reach` millimetres of the seeds that should now take `label`.

    `earlier` has a row for each voxel scribbled before, with its label. Those hold, unless this
    scribble crosses them.
    """
    reach = max(reach, LEAST_REACH_MM)
    box = scan.around(scan.to_lps(seeds), reach + 1)
    start = np.rint(scan.to_index(box.affine[:3, 3])).astype(int)
    drawn = np.zeros(box.shape, bool)
    drawn[tuple((seeds - start).T)] = True
    distances = _distances(box, seeds - start, reach)
    distances[drawn] = 0
    # A long or wide scribble reaches less far, so that the cut stays quick.
    if len(within := distances[distances <= reach]) > _MOST_VOXELS:
        reach = np.partition(within, _MOST_VOXELS)[_MOST_VOXELS] + 1e-3
    tube = distances <= reach
    voxels, graph = voxel_graph(tube)
    index, distances = np.transpose(np.unravel_index(voxels, tube.shape)), distances[tube]

    values = compressed(np.nan_to_num(box.voxels[tube], nan=AIR_HU).astype(np.float32))
    done, seeded = read(index + start) == label, drawn[tube]
    gains = (
        _likeness(values, seeded, ~done & (distances > reach / 2))
        - _FAR_PENALTY * (distances / reach) ** 2
    )
    against = earlier[earlier[:, 3] != label, :3] - start
    against = against[((against >= 0) & (against < box.shape)).all(1)]
    held = np.isin(voxels, np.ravel_multi_index(tuple(against.T), tube.shape))
    gains[held] = -np.inf
    gains[done | seeded] = np.inf

    strides = voxels[graph.second] - voxels[graph.first]
    lengths = box.spacing.astype(np.float32)[(strides < tube[0].size) + 1 * (strides == 1)]
    steps = (values[graph.first] - values[graph.second]) / _EDGE_STEP
    graph = replace(graph, area=_SMOOTHNESS * np.exp(-(steps**2) / 2) / lengths)
    changed = np.zeros(box.shape, bool)
    changed[tube] = _cut(graph, gains, index) & ~done
    # What is merely like the scribble, but apart from it, is left alone.
    pieces = ndimage.label(changed | drawn)[0]
    changed &= np.isin(pieces, np.unique(pieces[drawn]), kind="table")
    return VoxelPatch(start, changed) if changed.any() else None


def _distances(box: Volume, seeds: Array, reach: float) -> Array:
    """Roughly, the millimetres from each voxel to the nearest seed, where those are in reach."""
    radii = np.ceil(reach / box.spacing).astype(int)
    steps = zip(np.ogrid[slices_of(-radii, radii + 1)], box.spacing, strict=True)
    ball = np.sqrt(sum(np.square(step * mm, dtype="f4") for step, mm in steps))
    cells = seeds * box.spacing // (reach / _CELLS_PER_REACH)
    distances = np.full(box.shape, np.inf, np.float32)
    for seed in seeds[np.unique(cells, axis=0, return_index=True)[1]]:
        corner = seed - radii
        low, high = np.maximum(corner, 0), np.minimum(corner + ball.shape, box.shape)
        near = distances[slices_of(low, high)]
        np.minimum(near, ball[slices_of(low - corner, high - corner)], out=near)
    return distances


def _cut(graph: Graph, gains: Array, index: Array) -> Array:
    """The labels of voxels whose edges' areas are their costs.

    Many voxels are first cut in blocks, and then one by one only along the border of that.
    """
    side = int(np.ceil(np.cbrt(graph.count / _MOST_BLOCKS)))
    if side > 1:
        cells = np.ravel_multi_index(tuple(index.T // side), index.max(0) // side + 1)
        parents = (np.cumsum(np.bincount(cells) > 0, dtype=np.int32) - 1)[cells]
        blocks = graph.contracted(parents)
        sums = np.bincount(parents, gains.clip(-_FIRM_GAIN, _FIRM_GAIN))
        rough = best_labels(blocks, sums, blocks.area)
        on_border = blocks.edge_sums(rough[blocks.first] != rough[blocks.second]) > 0
        signs = np.where(rough, 1, -1)[parents]
        is_open = on_border[parents] | (gains * signs < -_PLAIN_GAIN)
        gains = np.where(is_open, gains, signs * np.inf)
    return best_labels(graph, gains, graph.area)


def _likeness(values: Array, examples: Array, others: Array) -> Array:
    """The log odds, from density alone, that each voxel is like the examples and not the others."""
    bins = np.digitize(values, _BINS)

    def density(chosen: Array) -> Array:
        counts = np.bincount(bins[chosen], minlength=len(_BINS) + 1) / max(chosen.sum(), 1)
        return ndimage.gaussian_filter1d(counts, 2.0) + 2e-3

    return np.log(density(examples) / density(others)).clip(-3, 2)[bins] + 0.5
