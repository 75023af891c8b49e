"""Drawing the bone network's samples: a patch, the overview around it, and their truth."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch.nn import functional

from bone_masking.nets.networks import IN_SCAN, OVERVIEW_STEP
from bone_masking.nets.structures import UNNAMED
from bone_masking.supervoxels.grid import VOXEL_MM, on_grid
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.task import Sample
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.resampling import binned, network_scale
from vertebra_labeler.shared.nets.unet import CELL
from vertebra_labeler.shared.simulation.deformation import rotation

from .augmentation import DRY_SHARE, in_air, varied
from .examples import Example, ExampleSource, Tissue
from .tissues import DENSE_HU, importance, near

_SIDE = 48  # Voxels, of both the patch and the overview.
_MIDDLE = slice((_SIDE - _SIDE // OVERVIEW_STEP) // 2, (_SIDE + _SIDE // OVERVIEW_STEP) // 2)
_SOFT_TISSUE_SCALED = 0.85
_OVERVIEW_BIN_MM = 4.5  # Sampling blurs this to about the 6 mm that masking sees.
# Ribs, clavicles and the face are a small share of the skeleton's volume, and the easiest to lose.
_THIN_REACH_MM = 7.5
_THIN_SHARE = 0.4  # Bone is thin where less than this is bone within that reach.
_THIN_WEIGHT = 1.7
# Bone, thin bone, joints, look-alikes, those that run on from bone, other dense voxels, and any.
_SHARES_OF_PLACES = (0.26, 0.26, 0.13, 0.07, 0.16, 0.11, 0.01)


@dataclass(frozen=True, eq=False)
class Source(ExampleSource):
    """An example with masks, and what drawing from it needs again and again."""

    @functools.cached_property
    def overviews(self) -> tuple[torch.Tensor, Volume]:
        """Coarse channels, and their grid: the scan, its bones in air, bone, and what is known."""
        assert self.example.tissues
        scan, tissues = self.example.scan, self.example.tissues.voxels
        scaled = to_array(network_scale(to_tensor(decoded(scan).voxels)))
        bone, known = tissues == Tissue.BONE, tissues != Tissue.UNKNOWN
        channels = [
            binned(scan.with_voxels(values), np.round(_OVERVIEW_BIN_MM / scan.spacing))
            for values in (scaled + IN_SCAN, scaled * (bone | ~known) + IN_SCAN, bone, known)
        ]
        return to_tensor(np.stack([channel.voxels for channel in channels])), channels[0]

    @functools.cached_property
    def weights(self) -> Volume:
        """How much a mistake at each voxel counts."""
        assert self.example.tissues
        scan, tissues = decoded(self.example.scan), self.example.tissues.voxels
        weights = importance(tissues, scan.voxels)
        weights[self._thin_bone] *= _THIN_WEIGHT
        return scan.with_voxels(weights.astype(np.float16))

    @functools.cached_property
    def _thin_bone(self) -> Array:
        assert self.example.tissues
        bone = self.example.tissues.voxels == Tissue.BONE
        sizes = 2 * np.round(_THIN_REACH_MM / self.example.scan.spacing).astype(int) + 1
        return bone & (ndimage.uniform_filter(bone.astype(np.float32), sizes) < _THIN_SHARE)

    @functools.cached_property
    def places(self) -> list[Array]:
        """Flat indices of the kinds of place that `_SHARES_OF_PLACES` lists."""
        assert self.example.tissues
        tissues = self.example.tissues.voxels
        dense = decoded(self.example.scan).voxels > DENSE_HU
        lookalikes = (Tissue.MISTAKEN, Tissue.KIDNEY, Tissue.VEIN, Tissue.CARTILAGE)
        bone, known = tissues == Tissue.BONE, tissues != Tissue.UNKNOWN
        joint = tissues == Tissue.JOINT
        other_dense = dense & known & ~bone & ~joint
        alike = np.isin(tissues, lookalikes)
        beside_bone = (
            (tissues == Tissue.MISTAKEN) & dense & near(bone, self.example.scan.spacing, 15)
        )
        hardest = beside_bone | (tissues == Tissue.CARTILAGE)
        kinds = [bone, self._thin_bone, joint, alike, hardest, other_dense, known]
        random = np.random.default_rng(0)
        return [
            random.choice(np.flatnonzero(kind if kind.any() else known), 3000) for kind in kinds
        ]


def draw(source: Source, random: Generator) -> Sample:
    example = source.example
    assert example.tissues
    middle, axes = _middle(source, random), _axes(example.scan, random)
    patch, overview = (cube(middle, axes * step, _SIDE) for step in (1, OVERVIEW_STEP))
    dry = random.random() < DRY_SHARE

    scan = decoded(example.scan.around(patch.corners(), 2))
    tissues = example.tissues.around(patch.corners(), 2).voxels
    seen = (in_air if dry else varied)(scan, tissues, random)
    hounsfield = _sampled(to_tensor(seen.voxels)[None], seen, patch)[0]
    weights = source.weights.around(patch.corners(), 2).voxels
    if dry:
        # With the flesh gone, nothing else is left that could be dense.
        settled = (tissues == Tissue.UNKNOWN) & (scan.voxels > DENSE_HU)
        tissues, weights = np.where(settled, Tissue.BONE, tissues), np.maximum(weights, settled)
    truth = to_tensor(np.stack([tissues == Tissue.BONE, tissues != Tissue.UNKNOWN, weights]))
    target, known, weight = _sampled(truth, scan, patch)
    inside = _inside(example.scan, patch)
    scaled = network_scale(hounsfield.clamp(min=AIR_HU)) * inside

    around = _sampled(*source.overviews, overview, "zeros")
    surroundings = around[int(dry)]
    surroundings += (surroundings - _SOFT_TISSUE_SCALED - IN_SCAN).clamp(min=0) * random.uniform(
        -0.4, 0.8
    )
    surroundings[_MIDDLE, _MIDDLE, _MIDDLE] = functional.avg_pool3d(
        (scaled + IN_SCAN * inside)[None], OVERVIEW_STEP
    )[0]
    coarse_target, coarse_known = functional.avg_pool3d(around[2:], CELL)
    return {
        "input": torch.stack([scaled, surroundings]),
        "target": target[None],
        "weight": (weight * known * inside)[None],
        "structures": _structures(example, middle, axes),
        "coarse target": coarse_target,
        "coarse weight": coarse_known**2,
        "coarse structures": _structures(example, middle, axes * OVERVIEW_STEP),
    }


def vary(drawn: Sample, random: Generator) -> Sample:
    """Cheap changes, so that a drawn sample can be used several times."""
    chances = {-1: 0.5, -2: 0.06, -3: 0.06}
    flips = [axis for axis, chance in chances.items() if random.random() < chance]
    sample = {key: value.flip(flips) for key, value in drawn.items()}
    if random.random() < 0.06:
        sample = {key: value.transpose(-1, -2) for key, value in sample.items()}
    for axis, chance in ((-3, 0.3), (-2, 0.12), (-1, 0.12)):
        if random.random() < chance:
            _cut(sample, axis, random)
    sample["input"] = sample["input"] * random.uniform(0.95, 1.05)
    return sample


def _cut(sample: Sample, axis: int, random: Generator) -> None:
    """As if the scan were a slab, or ended nearby."""
    span = _SIDE * OVERVIEW_STEP
    thickness = np.exp(random.uniform(np.log(3 if axis == -3 else 16), np.log(span)))
    start = span / 2 + random.uniform(-12, 12) - thickness * random.random()
    positions = torch.arange(span)
    kept = ((positions >= start) & (positions < start + thickness)).float()
    kept = kept.view(-1, *[1] * (-axis - 1))

    def coarser(values: torch.Tensor, step: int) -> torch.Tensor:
        return values.unflatten(0, (-1, step)).mean(1)

    fine = kept[(span - _SIDE) // 2 : (span + _SIDE) // 2]
    cells = coarser(kept, OVERVIEW_STEP * CELL)
    sample["input"][0] *= fine
    sample["input"][1] *= coarser(kept, OVERVIEW_STEP)
    sample["weight"] *= fine
    sample["coarse weight"] *= cells > 0.9
    sample["structures"].masked_fill_(coarser(fine, CELL) < 0.9, UNNAMED)
    sample["coarse structures"].masked_fill_(cells < 0.5, UNNAMED)


def _middle(source: Source, random: Generator) -> Array:
    """Mostly on bone and its joints, and otherwise on what could be mistaken for it."""
    scan = source.example.scan
    kind = random.choice(len(source.places), p=_SHARES_OF_PLACES)
    place = np.unravel_index(random.choice(source.places[kind]), scan.voxels.shape)
    index = np.round(place + random.normal(0, 9, 3) / scan.spacing).clip(0, scan.shape - 1)
    # Between voxels, so that an unturned patch has the scan's own voxels and their sharpness.
    return scan.to_lps(index) + scan.affine[:3, :3] @ (VOXEL_MM / 2 / scan.spacing)


def _axes(scan: Volume, random: Generator) -> Array:
    """A patch's steps in millimetres, as columns."""
    axes = scan.affine[:3, :3] / scan.spacing * VOXEL_MM
    if random.random() < 0.5:
        return axes
    turn = rotation(random.normal(0, 10), random.normal(0, 10), random.normal(0, 15))
    child = random.random() < 0.1
    scale = random.uniform(1.15, 1.6) if child else random.uniform(0.8, 1.15)
    return turn @ axes * scale * random.uniform(0.92, 1.08, 3)


def cube(middle: Array, axes: Array, side: int) -> Volume:
    affine = np.eye(4)
    affine[:3] = np.c_[axes, middle - axes.sum(1) * (side - 1) / 2]
    return Volume(np.empty((side,) * 3, bool), affine)


def positions_in(source: Volume, grid: Volume) -> torch.Tensor:
    """Where each voxel of `grid` lies in `source`, as (3, *shape) from -1 to 1."""
    to_index = np.linalg.solve(source.affine, grid.affine)[:3]
    to_index[:, 3] += 0.5
    steps = to_tensor(2 * to_index / source.shape[:, None] - [0, 0, 0, 1])[..., None]
    first, second, third = (steps[:, n] * torch.arange(grid.shape[n]) for n in range(3))
    return (first + steps[:, 3])[..., None, None] + (second[..., None] + third[:, None])[:, None]


def _sampled(
    channels: torch.Tensor, source: Volume, grid: Volume, padding: str = "border"
) -> torch.Tensor:
    """Channels on the grid of `source`, interpolated to another grid."""
    positions = positions_in(source, grid).flip(0).permute(1, 2, 3, 0)
    return functional.grid_sample(channels[None], positions[None], "bilinear", padding, False)[0]


def _inside(scan: Volume, grid: Volume) -> torch.Tensor:
    return (positions_in(scan, grid).abs().amax(0) <= 1).float()


def _structures(example: Example, middle: Array, axes: Array) -> torch.Tensor:
    """The structure at the middle of each cell of a cube with these steps."""
    cells = cube(middle, axes * CELL, _SIDE // CELL)
    if example.structures is None:
        return torch.full(cells.voxels.shape, UNNAMED, dtype=torch.uint8)
    codes = to_tensor(on_grid(example.structures, cells), np.uint8)
    return codes.masked_fill_(_inside(example.scan, cells) == 0, UNNAMED)
