"""The working grid: the scan's own axes, at about 1.5 mm, cut to what is not air."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, sparse

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

VOXEL_MM = 1.5
METAL_HU = 3000
SOLID_HU = -500
MOST_LITRES = 1400  # 2.2 x 0.8 x 0.8 m.
_CHUNK_VOXELS = 1 << 21


def box_of(mask: Array, margin: ArrayLike = 0) -> tuple[Array, Array]:
    """The start and stop of the true voxels, of which there must be some, cut to the grid."""
    plane = mask.max(0)
    spans = [np.flatnonzero(line) for line in (mask.max((1, 2)), plane.max(1), plane.max(0))]
    start, last = np.array([span[[0, -1]] for span in spans]).T
    return np.maximum(start - margin, 0), np.minimum(last + 1 + margin, mask.shape)


def slices_of(start: ArrayLike, stop: ArrayLike) -> tuple[slice, ...]:
    return tuple(map(slice, np.asarray(start), np.asarray(stop)))


def solid_part(scan: Volume) -> Volume:
    """A view of all that is not air, with a margin of one voxel."""
    outline, filled = np.zeros(scan.shape[1:], bool), []
    for index, plane in enumerate(scan.voxels):
        if (solid := plane > SOLID_HU).any():
            outline |= solid
            filled.append(index)
    if not filled:
        return scan
    start, stop = box_of(outline[None], 1)
    return scan.cropped((filled[0] - 1, *start[1:]), (filled[-1] + 2, *stop[1:]))


def working_scan(scan: Volume) -> Volume:
    """A reoriented scan on its working grid."""
    scan = solid_part(scan)
    shape = np.maximum(np.round(scan.shape * scan.spacing / VOXEL_MM), 2)
    if (litres := shape.prod() * VOXEL_MM**3 / 1e6) > MOST_LITRES:
        raise ScanError(
            f"what is not air in the scan spans {litres:,.0f} litres, and the limit is "
            f"{MOST_LITRES:,}: check its spacing, or crop it"
        )
    return regridded(scan, shape)


def regridded(scan: Volume, shape: ArrayLike) -> Volume:
    """The same field in another number of voxels, as int16 between air and metal."""
    shape = np.asarray(shape, int)
    down, back, across = map(_blend, scan.shape, shape)
    voxels = np.empty(shape, np.int16)
    step = max(1, _CHUNK_VOXELS * shape[0] // max(scan.voxels.size, voxels.size))
    for start in range(0, shape[0], step):
        blend = down[start : start + step]
        first, stop = blend.indices.min(), blend.indices.max() + 1
        slab = np.fmin(np.fmax(scan.voxels[first:stop], np.float32(AIR_HU), order="C"), METAL_HU)
        planes = np.stack([(across @ (back @ plane).T).T for plane in slab])
        blended = blend[:, first:stop] @ planes.reshape(len(planes), -1)
        voxels[start : start + step] = np.rint(blended).reshape(-1, *shape[1:])
    ratio = scan.shape / shape
    affine = scan.affine * [*ratio, 1]
    affine[:3, 3] = scan.to_lps((ratio - 1) / 2)
    return Volume(voxels, affine)


def _blend(old: int, new: int) -> sparse.csr_array:
    """Each new voxel's share of the old ones: means when shrinking, and linear when growing."""
    ratio = old / new
    middles = (np.arange(new)[:, None] + 0.5) * ratio
    overlaps = (max(ratio, 1) + 1) / 2 - np.abs(np.arange(old) + 0.5 - middles)
    shares = np.clip(overlaps, 0, 1)
    return sparse.csr_array((shares / shares.sum(1, keepdims=True)).astype(np.float32))


def subsampled(volume: Volume, spacing: float) -> Volume:
    """A view of every nth voxel, with the longest steps that are within `spacing` millimetres."""
    steps = np.maximum(spacing // volume.spacing, 1).astype(int)
    voxels = volume.voxels[tuple(slice(None, None, step) for step in steps)]
    return Volume(voxels, volume.affine * [*steps, 1])


def on_grid(source: Volume, grid: Volume, order: int = 0, mode: str = "grid-constant") -> Array:
    """The voxels of `source` on another grid: the nearest, or interpolated with `order` 1."""
    to_source = np.linalg.solve(source.affine, grid.affine)
    return ndimage.affine_transform(
        source.voxels, to_source, output_shape=grid.voxels.shape, order=order, mode=mode
    )
