"""Drawing the naming network's samples: a coarse view of a skeleton, with a mask's usual faults."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch.nn import functional

from bone_masking.kinds import KIND_OF_LABEL, SIDE_OF_LABEL, Kind
from bone_masking.nets.networks import IN_SCAN, NAMING_STEP
from bone_masking.supervoxels.grid import VOXEL_MM
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.task import Sample
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.resampling import binned, network_scale
from vertebra_labeler.shared.simulation.deformation import rotation

from .augmentation import smooth_noise
from .examples import ExampleSource, Tissue
from .made_parts import Patch, add_arm, add_strays
from .patches import cube, positions_in
from .tissues import DENSE_HU, near

_SIDE = 56
_BLOCK_MM = NAMING_STEP * VOXEL_MM
_SOURCE_MM = 3.0  # Sampling blurs this to about a block.
_LEAST_SHARE = 0.03  # One working voxel of a block.
_OMITTED_MM = 7.5  # A mask is likely to take dense voxels this near to what is known to be bone.
_PLACES = 500


@dataclass(frozen=True, eq=False)
class Source(ExampleSource):
    """An example with named bones, and what drawing from it needs again and again."""

    @functools.cached_property
    def channels(self) -> torch.Tensor:
        """On the grid of `labels`: the scan, and the shares of bone, joints and look-alikes."""
        assert self.example.tissues
        scan, tissues = decoded(self.example.scan), self.example.tissues.voxels
        dense = scan.voxels > DENSE_HU
        near_bone = near(tissues == Tissue.BONE, scan.spacing, _OMITTED_MM)
        channels = (
            to_array(network_scale(to_tensor(scan.voxels))) + IN_SCAN,
            (tissues == Tissue.BONE) | ((tissues == Tissue.UNKNOWN) & dense & near_bone),
            tissues == Tissue.JOINT,
            np.isin(tissues, (Tissue.CARTILAGE, Tissue.VEIN))
            | (dense & (tissues == Tissue.MISTAKEN)),
        )
        return to_tensor(np.stack([self._binned(values).voxels for values in channels]))

    @functools.cached_property
    def labels(self) -> Volume:
        """The bones' labels on a coarse grid, grown so that every block with bone has one."""
        assert self.example.bones
        labels = self.example.bones.voxels
        grid = self._binned(labels)
        factors = np.round(grid.spacing / self.example.scan.spacing).astype(int)
        whole = labels[tuple(slice(size) for size in grid.shape * factors)]
        coarse = whole.reshape(np.c_[grid.shape, factors].ravel()).max((1, 3, 5))
        return grid.with_voxels(np.where(coarse, coarse, ndimage.maximum_filter(coarse, 3)))

    @functools.cached_property
    def places(self) -> list[Array]:
        """Flat indices into `labels`, for each kind of bone that it has."""
        kinds, random = KIND_OF_LABEL[self.labels.voxels], np.random.default_rng(0)
        found = [np.flatnonzero(kinds == kind) for kind in Kind]
        most = max(map(len, found))
        return [random.choice(each, _PLACES) for each in found if len(each) >= min(most, _PLACES)]

    @property
    def variety(self) -> float:
        """How much it has to teach. Limbs show few kinds, but nothing else shows those."""
        return 3 + len(self.places)

    def _binned(self, values: Array) -> Volume:
        scan = self.example.scan
        return binned(scan.with_voxels(values), np.round(_SOURCE_MM / scan.spacing))


def draw(source: Source, random: Generator) -> Sample:
    positions = _positions(source, random)
    flesh, bone, joints, lookalikes = _sampled(source.channels, positions, "bilinear")
    labels = to_array(_sampled(to_tensor(source.labels.voxels)[None], positions, "nearest")[0])
    labels = labels.astype(np.uint8)

    # Masks are fatter or thinner than the labels, fill some joints, and have gaps in thin bone.
    bone += joints * (smooth_noise(bone.shape, 6, random) + random.uniform(-1, 1.5)).clamp(0, 1)
    bone = (bone * random.uniform(0.85, 1.35)).clamp(max=1)
    if random.random() < 0.4:
        wear = (smooth_noise(bone.shape, 20, random) * random.uniform(0, 0.25)).clamp(min=0)
        bone = (bone - wear) / (1 - wear).clamp(min=0.1)
    patch = Patch(
        to_array(bone.clamp(min=0)), to_array(flesh), KIND_OF_LABEL[labels], SIDE_OF_LABEL[labels]
    )
    if random.random() < 0.7:
        patchy = smooth_noise(bone.shape, 22, random) + smooth_noise(bone.shape, 4, random)
        patch.add(to_array(lookalikes * (patchy + random.uniform(-2, 1)).clamp(0, 1)), Kind.STRAY)
    if random.random() < 0.3:
        add_strays(patch, _BLOCK_MM, random)
    if random.random() < 0.25:
        add_arm(patch, _BLOCK_MM, random)
    in_scan = flesh > IN_SCAN / 2
    shares = to_tensor(np.where(patch.shares > _LEAST_SHARE, patch.shares, 0)) * in_scan
    return {
        "input": torch.stack([shares, to_tensor(patch.flesh) * in_scan]),
        "kinds": to_tensor(patch.kinds, np.uint8),
        "sides": to_tensor(patch.sides, np.int8),
    }


def vary(drawn: Sample, random: Generator) -> Sample:
    """Cheap changes, so that a drawn sample can be used several times."""
    mirrored = random.random() < 0.5
    sample = {key: value.flip(-1) if mirrored else value.clone() for key, value in drawn.items()}
    sample["sides"] *= -1 if mirrored else 1
    shares, flesh = sample["input"]
    if random.random() < 0.1:  # A specimen in air.
        flesh.copy_((flesh > 0) * IN_SCAN + (flesh - IN_SCAN).clamp(min=0) * shares)
    soft = IN_SCAN + 0.85
    flesh += (flesh - soft).clamp(min=0) * random.uniform(-0.5, 0.8)
    for axis, chance in ((1, 0.3), (2, 0.06), (3, 0.1)):
        # The scan ends nearby, on one side or on both.
        for at_start in (True, False):
            if random.random() < chance:
                cut = int(random.integers(1, _SIDE // 2 - 1))
                sample["input"].narrow(axis, 0 if at_start else _SIDE - cut, cut).zero_()
    return sample


def _positions(source: Source, random: Generator) -> torch.Tensor:
    """Where each block of a patch lies in the source: another build, in another pose."""
    places = source.places[random.integers(len(source.places))]
    grid = source.labels
    middle = grid.to_lps(np.unravel_index(random.choice(places), grid.voxels.shape))
    roll = random.normal(0, 12 if random.random() < 0.9 else 45)
    turn = rotation(random.normal(0, 9), random.normal(0, 8), roll)
    child = random.random() < 0.08
    scale = random.uniform(1.2, 1.7) if child else random.uniform(0.85, 1.17)
    axes = turn @ np.eye(3)[::-1] * _BLOCK_MM * scale * random.uniform(0.88, 1.12, 3)
    positions = positions_in(grid, cube(middle + random.normal(0, 30, 3), axes, _SIDE))
    bend_mm = random.uniform(0, 9)
    for along, size in zip(positions, grid.shape * grid.spacing, strict=True):
        along += smooth_noise(along.shape, 5, random) * (2 * bend_mm / size)
    return positions.flip(0).permute(1, 2, 3, 0)


def _sampled(channels: torch.Tensor, positions: torch.Tensor, mode: str) -> torch.Tensor:
    return functional.grid_sample(channels[None], positions[None], mode, "zeros", False)[0]
