"""A scan cut wholly into supervoxels: which lie under a brush, and which voxels they own."""

import functools
import zlib
from dataclasses import dataclass, fields

import numpy as np

from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.grid import box_of, slices_of
from bone_masking.supervoxels.partition import OUTSIDE, Supervoxels
from bone_masking.supervoxels.refinement import Refiner
from vertebra_labeler.shared.base.volume import Array, Volume

from .tiling import Tiling
from .tracing import traced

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
class Canvas(Tiling):
    """A tiling on its scan. Positions are indices into the scan's stored array."""

    scan: Volume
    boxes: Array  # Each supervoxel's start and stop on the working grid.
    probes: Array  # The flat index of a voxel of the scan that each owns, or NO_PROBE.
    model: str = ""  # The digest of the model that decided, if it is known.

    @classmethod
    def build(
        cls,
        scan: Volume,
        channels: Channels,
        candidates: Supervoxels,
        decision: tuple[Array, Array],
        model: str = "",
    ) -> "Canvas":
        """From the masker's candidates, with each one's logit and label."""
        return cls.on(scan, traced(Tiling.of(scan, channels, candidates, decision)), model)

    @classmethod
    def on(cls, scan: Volume, tiling: Tiling, model: str = "") -> "Canvas":
        parts = {field.name: getattr(tiling, field.name) for field in fields(Tiling)}
        boxes, probes = tiling.find_boxes(), np.full(tiling.count, NO_PROBE)
        canvas = cls(**parts, scan=scan, boxes=boxes, probes=probes, model=model)
        canvas._find_probes()
        return canvas

    @functools.cached_property
    def identity(self) -> int:
        return zlib.crc32(self.boxes.tobytes())

    @functools.cached_property
    def unprobed_links(self) -> tuple[Array, Array, Array]:
        """Supervoxels without a probe, probed neighbours with the same decision, and the areas."""
        graph, probed = self.measures.graph, self.probes != NO_PROBE
        first, second = graph.first, graph.second
        linked = (probed[first] != probed[second]) & (
            self.automatic[first] == self.automatic[second]
        )
        first, second = first[linked], second[linked]
        swap = probed[first]
        return np.where(swap, second, first), np.where(swap, first, second), graph.area[linked]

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

    def in_automatic(self, indices: Array) -> Array:
        """Whether each of these voxels of the scan is in the model's mask."""
        return self.automatic[self.owners(indices)]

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
        flat = np.zeros((len(rows), len(columns)), np.intp)
        inside = np.ones(flat.shape, bool)
        for positions, size in zip(working, self.labels.shape, strict=True):
            index = np.rint(rows @ positions @ columns.T).astype(np.int32)
            inside &= index.view(np.uint32) < size  # A negative index becomes a huge one.
            flat *= size
            flat += index
        return np.where(inside, self.labels.take(flat, mode="clip"), OUTSIDE)

    def around(self, position: Array, radius: float) -> Array:
        """The supervoxel of each working voxel within `radius` millimetres of a position."""
        point = self.scan.to_lps(position)
        near = self.channels.scan.with_voxels(self.labels).around(point, radius)
        axes = np.ogrid[slices_of((0, 0, 0), near.shape)]
        offsets = zip(axes, near.to_index(point), near.spacing, strict=True)
        return near.voxels[sum(((a - at) * mm) ** 2 for a, at, mm in offsets) <= radius**2]

    def probe_indices(self, supervoxels: Array) -> Array:
        """The index of a voxel in each of these supervoxels, which must have probes."""
        return np.transpose(np.unravel_index(self.probes[supervoxels], self.scan.voxels.shape))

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
        if not mask.voxels.any():
            return None
        start, stop = box_of(mask.voxels)
        return VoxelPatch(ends.min(0) + start, mask.voxels[slices_of(start, stop)])

    def rough_piece(self, chosen: Array) -> VoxelPatch:
        """The voxels of the working grid in a selection, which must not be empty."""
        boxes = self.boxes[chosen]
        start, stop = boxes[:, 0].min(0).astype(int), boxes[:, 1].max(0)
        return VoxelPatch(start, chosen.take(self.labels[slices_of(start, stop)]))

    def _find_probes(self) -> None:
        """Tries the middle of each supervoxel's box, and then others of its voxels."""
        self._try_probes(np.arange(self.count), self.boxes.sum(1, dtype=int) // 2)
        voxels = np.flatnonzero((self.probes == NO_PROBE).take(self.labels))
        owners = self.labels.ravel()[voxels]
        for first in range(_PROBE_ROUNDS):
            member = np.full(self.count, NO_PROBE)
            member[owners[first::_PROBE_ROUNDS]] = voxels[first::_PROBE_ROUNDS]
            wanting = np.flatnonzero((self.probes == NO_PROBE) & (member != NO_PROBE))
            working = np.unravel_index(member[wanting], self.labels.shape)
            self._try_probes(wanting, np.transpose(working))

    def _try_probes(self, supervoxels: Array, working: Array) -> None:
        index = np.clip(np.rint(self.from_working(working)), 0, self.scan.shape - 1).astype(int)
        own = self.owners(index) == supervoxels
        shape = self.scan.voxels.shape
        self.probes[supervoxels[own]] = np.ravel_multi_index(tuple(index[own].T), shape)
