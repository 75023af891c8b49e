"""Correcting a mask by voxel: a scribble spreads, by graph cut, as far as the image's edges."""

import numpy as np
import scipy
from scipy import ndimage

from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.graph import voxel_graph
from bone_masking.supervoxels.graph_cut import best_labels
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

from .canvas import VoxelPatch
from .labels import Reader

LEAST_REACH_MM = 5.0
_MOST_VOXELS = 120_000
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
    tube = np.zeros(box.shape, bool)
    tube[tuple((seeds - start).T)] = True
    sizes = 2 * np.ceil(reach / box.spacing).astype(int) + 1
    index = np.argwhere(ndimage.maximum_filter(tube, sizes))
    # scipy.spatial loads only now, as it would hold up the start of all painting.
    distances = scipy.spatial.KDTree(box.to_lps(seeds - start)).query(box.to_lps(index))[0]
    # A long or wide scribble reaches less far, so that the cut stays quick.
    reach = min(reach, np.sort(distances)[: max(_MOST_VOXELS, len(seeds))][-1] + 1e-3)
    tube[tuple(index[distances <= reach].T)] = True
    index, distances = index[distances <= reach], distances[distances <= reach]

    voxels, graph = voxel_graph(tube)
    values = compressed(np.nan_to_num(box.voxels[tube], nan=AIR_HU).astype(np.float32))
    done, seeded = read(index + start) == label, distances < 1e-3
    gains = (
        _likeness(values, seeded, ~done & (distances > reach / 2))
        - _FAR_PENALTY * (distances / reach) ** 2
    )
    against = earlier[earlier[:, 3] != label, :3] - start
    against = against[((against >= 0) & (against < box.shape)).all(1)]
    held = np.isin(voxels, np.ravel_multi_index(tuple(against.T), tube.shape))
    gains[held] = -np.inf
    gains[done | seeded] = np.inf

    axes = np.abs(index[graph.first] - index[graph.second]).argmax(1)
    steps = (values[graph.first] - values[graph.second]) / _EDGE_STEP
    costs = _SMOOTHNESS * np.exp(-(steps**2) / 2) / box.spacing[axes]
    changed = np.zeros(box.shape, bool)
    changed[tube] = best_labels(graph, gains, costs) & ~done
    # What is merely like the scribble, but apart from it, is left alone.
    drawn = np.zeros(box.shape, bool)
    drawn[tuple((seeds - start).T)] = True
    changed &= ndimage.binary_propagation(drawn, mask=changed | drawn)
    return VoxelPatch(start, changed) if changed.any() else None


def _likeness(values: Array, examples: Array, others: Array) -> Array:
    """The log odds, from density alone, that each voxel is like the examples and not the others."""
    bins = np.digitize(values, _BINS)

    def density(chosen: Array) -> Array:
        counts = np.bincount(bins[chosen], minlength=len(_BINS) + 1) / max(chosen.sum(), 1)
        return ndimage.gaussian_filter1d(counts, 2.0) + 2e-3

    return np.log(density(examples) / density(others)).clip(-3, 2)[bins] + 0.5
