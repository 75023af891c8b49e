"""A working grid that is wholly cut into supervoxels, with the model's decision on each."""

import functools
from dataclasses import dataclass

import numpy as np

from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.partition import Supervoxels
from vertebra_labeler.shared.base.volume import Array, Volume

from .covering import covered
from .measures import Measures

SURE_NO_BONE = -12.0  # A logit.


@dataclass(frozen=True, eq=False)
class Tiling:
    """A selection is a mask of its supervoxels."""

    channels: Channels  # Its logits only place the supervoxels' edges among the scan's voxels.
    labels: Array
    fine: int  # How many supervoxels are in or near anything dense. They have the first numbers.
    logits: Array  # The model's, for the first of the fine supervoxels. It ruled out the others.
    traced: Array  # For the last of the fine ones, the logit that they lie in a traced outline.
    automatic: Array  # The decision for each supervoxel.
    measures: Measures

    @staticmethod
    def of(
        scan: Volume, channels: Channels, candidates: Supervoxels, decision: tuple[Array, Array]
    ) -> "Tiling":
        """From the masker's candidates, with each one's logit and label. Nothing is traced yet."""
        logits, chosen = decision
        channels, labels, fine = covered(scan.reoriented(), channels, candidates, chosen)
        count = int(labels.max()) + 1
        return Tiling(
            channels,
            labels,
            fine,
            logits.astype(np.float32),
            np.zeros(0, np.float32),
            np.pad(chosen, (0, count - candidates.count)),
            Measures.of(channels.scan.voxels, labels, count, fine),
        )

    @property
    def count(self) -> int:
        return len(self.automatic)

    @functools.cached_property
    def all_logits(self) -> Array:
        """The model's logit of bone for each supervoxel."""
        return np.pad(self.logits, (0, self.count - len(self.logits)), constant_values=SURE_NO_BONE)

    def find_boxes(self) -> Array:
        """Each supervoxel's start and stop. Going by runs of voxels is quicker than scipy."""
        starts = np.full((3, self.count), np.iinfo(np.int16).max, np.int16)
        stops = np.zeros_like(starts)
        rows, columns = np.indices(self.labels.shape[1:], np.int16).reshape(2, -1)
        begins = np.ones(self.labels.shape[1:], bool)
        for number, plane in enumerate(self.labels):
            np.not_equal(plane[:, 1:], plane[:, :-1], out=begins[:, 1:])
            firsts = np.flatnonzero(begins)
            owners, row = plane.take(firsts).astype(np.intp), rows[firsts]
            plane_of_run = np.full_like(row, number)
            lows = plane_of_run, row, columns[firsts]
            highs = plane_of_run, row, columns[np.roll(firsts, -1) - 1]
            for axis in range(3):
                np.minimum.at(starts[axis], owners, lows[axis])
                np.maximum.at(stops[axis], owners, highs[axis])
        return np.stack([starts.T, stops.T + 1], 1).copy()

    @property
    def traced_numbers(self) -> slice:
        return slice(self.fine - len(self.traced), self.fine)

    @functools.cached_property
    def millilitres(self) -> Array:
        """The volume of each supervoxel."""
        return self.measures.sizes * abs(np.linalg.det(self.channels.scan.affine)) / 1000
