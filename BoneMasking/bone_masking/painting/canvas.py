"""A scan cut wholly into supervoxels: which lie under a brush, and which voxels they own."""

import functools
import zlib
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bone_masking.classification.decision import SupervoxelClassifier
from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.features import Features, describe
from bone_masking.supervoxels.graph import voxel_graph
from bone_masking.supervoxels.grid import slices_of
from bone_masking.supervoxels.partition import OUTSIDE, Supervoxels
from bone_masking.supervoxels.refinement import Refiner
from vertebra_labeler.shared.base.volume import Array, Volume

from .covering import covered, group_levels

NO_PROBE = -1
_PROBE_ROUNDS = 7


def fingerprint(voxels: Array) -> list[int]:
    """A few numbers that tell whether a stored canvas belongs to these voxels."""
    return [*voxels.shape, zlib.crc32(voxels[::3, ::7, ::7].astype(np.float32).tobytes())]


@dataclass(frozen=True)
class VoxelPatch:
    """Some voxels of a scan, as a box of its stored array."""

    start: Array
    mask: Array

    def indices(self) -> Array:
        return (
            np.transpose(np.unravel_index(np.flatnonzero(self.mask), self.mask.shape)) + self.start
        )


@dataclass(frozen=True, eq=False)
class Canvas:
    """A scan's supervoxels, with the model's decision on each.

    Positions are indices into the scan's stored array. A selection is a mask of supervoxels.
    """

    scan: Volume
    channels: Channels
    labels: Array
    boxes: Array  # Each supervoxel's start and stop on the working grid.
    groups: Array
    probes: Array  # The flat index of a voxel of the scan that each owns, or NO_PROBE.
    logits: Array  # Of the candidates, which have the first numbers.
    automatic: Array  # The decision for each supervoxel.
    classifier: SupervoxelClassifier

    @classmethod
    def build(
        cls,
        scan: Volume,
        channels: Channels,
        candidates: Supervoxels,
        decision: tuple[Array, Array],
        classifier: SupervoxelClassifier,
    ) -> "Canvas":
        channels, everything = covered(scan.reoriented(), channels, candidates)
        labels, count = everything.labels, everything.count
        found = ndimage.find_objects(labels + 1)
        boxes = np.array([[(s.start, s.stop) for s in box] for box in found], np.int16).swapaxes(
            1, 2
        )
        automatic = np.pad(decision[1], (0, count - candidates.count))
        groups = group_levels(channels, everything, automatic, boxes)
        probes, logits = np.full(count, NO_PROBE), decision[0].astype(np.float32)
        canvas = cls(scan, channels, labels, boxes, groups, probes, logits, automatic, classifier)
        canvas._find_probes()
        return canvas

    @property
    def count(self) -> int:
        return len(self.automatic)

    @functools.cached_property
    def identity(self) -> int:
        return zlib.crc32(self.boxes.tobytes())

    @functools.cached_property
    def features(self) -> Features:
        """The features of the candidates: the supervoxels that the model considered for bone."""
        candidate = self.labels < len(self.logits)
        voxels, graph = voxel_graph(candidate)
        supervoxels = Supervoxels(
            np.where(candidate, self.labels, OUTSIDE), graph.contracted(self.labels.ravel()[voxels])
        )
        return describe(self.channels, supervoxels)

    @functools.cached_property
    def _upright(self) -> Volume:
        return self.scan.reoriented()

    @functools.cached_property
    def _refiner(self) -> Refiner:
        return Refiner(self._upright, self.channels, self.labels)

    def to_working(self, positions: Array) -> Array:
        return self.channels.scan.to_index(self.scan.to_lps(positions))

    def from_working(self, positions: Array) -> Array:
        return self.scan.to_index(self.channels.scan.to_lps(positions))

    def holds(self, positions: Array) -> Array:
        return np.logical_and.reduce((positions > -0.5) & (positions < self.scan.shape - 0.5), -1)

    def owners(self, positions: Array) -> Array:
        """The supervoxel of the voxel at each position, which must be in the scan."""
        index = np.rint(self._upright.to_index(self.scan.to_lps(np.rint(positions))))
        return self._refiner.owners(tuple(index.astype(np.intp).T))

    def section(self, knots: Array, step: int) -> Array:
        """The supervoxels of an image, of which every `step`th pixel's position is given.

        It is quicker and rougher than `owners`, and OUTSIDE beyond the scan.
        """
        rows, columns = (
            np.maximum(
                1 - np.abs(np.arange((n - 1) * step)[:, None] / step - np.arange(n)), 0
            ).astype(np.float32)
            for n in knots.shape[:2]
        )
        working = np.moveaxis(self.to_working(knots), -1, 0).astype(np.float32)
        index = np.rint(rows @ working @ columns.T).astype(np.intp)
        inside = np.logical_and.reduce(
            [(i >= 0) & (i < n) for i, n in zip(index, self.labels.shape, strict=True)]
        )
        return np.where(
            inside,
            self.labels.ravel()[np.ravel_multi_index(tuple(index), self.labels.shape, "clip")],
            OUTSIDE,
        )

    def group_of(self, supervoxels: Array, level: int) -> Array:
        return self.groups[level - 1][supervoxels] if level else supervoxels

    def under_brush(self, positions: Array, radius: float, level: int) -> Array:
        """The selection that a stroke touches, with a radius in millimetres.

        A wide brush stays on the side of the bone's edge that its middle is on.
        """
        positions = positions[self.holds(positions)]
        middles = self.owners(positions)
        touched = [middles]
        for point, middle in (
            zip(self.scan.to_lps(positions), middles, strict=True) if radius else ()
        ):
            near = self.channels.scan.with_voxels(self.labels).around(point, radius)
            axes = np.ogrid[slices_of((0, 0, 0), near.shape)]
            offsets = zip(axes, near.to_index(point), near.spacing, strict=True)
            inside = near.voxels[sum(((a - at) * mm) ** 2 for a, at, mm in offsets) <= radius**2]
            touched.append(inside[self.automatic[inside] == self.automatic[middle]])
        chosen = np.zeros(self.count, bool)
        chosen[self.group_of(np.concatenate(touched), level)] = True
        return chosen.take(self.groups[level - 1]) if level else chosen

    def first_on_ray(self, start: Array, end: Array, among: Array) -> Array | None:
        """The position of a voxel in the first of these supervoxels that a line meets."""
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = (np.array([np.full(3, -0.5), self.scan.shape - 0.5]) - start) / (
                end - start
            )
        enters, leaves = max(np.nanmax(crossings.min(0)), 0), min(np.nanmin(crossings.max(0)), 1)
        if enters >= leaves:
            return None
        positions = start + np.outer(
            np.linspace(enters, leaves, 2 * self.scan.shape.max()), end - start
        )
        positions = positions[self.holds(positions)]
        hits = np.flatnonzero(among[self.owners(positions)])
        return positions[hits[0]] if len(hits) else None

    def piece(self, chosen: Array) -> VoxelPatch | None:
        """The voxels that a selection owns, if any."""
        if not len(boxes := self.boxes[chosen]):
            return None
        low, high = self._refiner.scan_box(boxes[:, 0].min(0), boxes[:, 1].max(0))
        if (low >= high).any():
            return None
        ends = np.rint(self.scan.to_index(self._upright.to_lps([low, high - 1]))).astype(int)
        box = self.scan.cropped(ends.min(0), ends.max(0) + 1)
        mask = box.with_voxels(np.zeros(box.shape, bool))
        self._refiner.fill(mask.reoriented().voxels, low, chosen)
        return VoxelPatch(ends.min(0), mask.voxels) if mask.voxels.any() else None

    def _find_probes(self) -> None:
        for first in range(_PROBE_ROUNDS):
            member = np.full(self.count, NO_PROBE)
            member[self.labels.ravel()[first::_PROBE_ROUNDS]] = np.arange(
                first, self.labels.size, _PROBE_ROUNDS
            )
            wanting = np.flatnonzero((self.probes == NO_PROBE) & (member != NO_PROBE))
            working = np.transpose(np.unravel_index(member[wanting], self.labels.shape))
            index = np.clip(np.rint(self.from_working(working)), 0, self.scan.shape - 1).astype(int)
            own = self.owners(index) == wanting
            self.probes[wanting[own]] = np.ravel_multi_index(
                tuple(index[own].T), self.scan.voxels.shape
            )
