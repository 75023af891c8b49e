"""The whole pipeline, from a scan to its mask."""

import functools
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from scipy.special import expit
from torch import nn

from vertebra_labeler.labeller import Labeller
from vertebra_labeler.shared.base.model_files import digest_of
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .bone_mask import BoneMask, Segment
from .bone_names import OTHER_BONE_LABEL
from .classification.decision import (
    SHIPPED_MODEL,
    SupervoxelClassifier,
    folder_with,
    load_classifier,
)
from .classification.equipment import in_equipment, rows_of_patient
from .classification.loose_pieces import without_pieces_in_air, without_specks
from .classification.prior import load_atlases, prior_features
from .classification.specimens import is_specimen
from .naming.labels import name_skeleton
from .naming.segments import with_segments
from .naming.skeleton import Skeleton, look_at
from .nets.bone import bone_logits
from .nets.networks import NETWORKS
from .nets.vertebrae import outline_vertebrae, split_vertebrae, with_cut_ends
from .stages import DEFAULT_STAGES, check_stages
from .supervoxels.channels import Channels
from .supervoxels.features import Features, describe
from .supervoxels.grid import working_scan
from .supervoxels.partition import Supervoxels, candidates, partition
from .supervoxels.refinement import Refiner

__all__ = ["Masker"]


@dataclass(frozen=True)
class SupervoxelScan:
    """A scan cut into supervoxels and described, before any decision."""

    channels: Channels
    supervoxels: Supervoxels
    features: Features


Decided = tuple[SupervoxelScan, tuple[Array, Array]]  # With each supervoxel's logit and label.


def parse(network: nn.Module, working: Volume) -> SupervoxelScan:
    """Runs the bone network over a working grid, and cuts what may be bone into supervoxels."""
    rows = rows_of_patient(working)  # The table can take up a third of the grid.
    channels = Channels(working, bone_logits(network, working.voxels, rows))
    if rows < working.shape[1] and is_specimen(channels):
        channels = Channels(working, bone_logits(network, working.voxels))
    supervoxels = partition(channels, candidates(channels))
    return SupervoxelScan(channels, supervoxels, describe(channels, supervoxels))


class Masker:
    """A loaded bone model. Keep one to mask many scans.

    Args:
        model: A folder that `bone-masking train` wrote. The default is the shipped model.
        device: "auto", "cpu", "cuda" or "mps".
        reduced_precision: Whether to compute in bfloat16 where that is faster.

    Example:
        >>> from vertebra_labeler.reading import read_scan
        >>> masker = Masker()
        >>> mask = masker.mask(read_scan("Resources/SpineAndBoneChestCT.nii.gz"))
        >>> mask.labels.voxels.shape
        (133, 256, 256)
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        device: str = "auto",
        reduced_precision: bool = True,
    ):
        self.folder = Path(model or SHIPPED_MODEL)
        self.classifier: SupervoxelClassifier = load_classifier(self.folder)
        self.networks = LoadedNetworks(self.folder, NETWORKS, device, reduced_precision)
        self._naming_networks = LoadedNetworks(
            folder_with("naming", self.folder), NETWORKS, device, reduced_precision
        )
        self.digest = digest_of(self.folder)
        self.labeller = Labeller(None, device, reduced_precision)
        self._last = threading.local()  # The threads of a cluster's worker share one Masker.

    def load(self) -> str:
        """Reads the bone network now, and not at the first scan. Returns the model's digest."""
        self.networks.compute(lambda: self.networks["bone"])
        return self.digest

    def mask(
        self,
        scan: Volume,
        vertebrae: bool = False,
        centres: Centres | None = None,
        doubtful: Collection[str] = (),
        stages: Collection[str] = DEFAULT_STAGES,
        bones: bool = False,
    ) -> BoneMask:
        """Masks all the bone of a scan.

        Args:
            scan: Hounsfield units, with its axes in any order.
            vertebrae: Whether to give each vertebra its own segment.
            centres: Each level's centre in LPS millimetres, from the head down. Without them,
                the labeller finds any that are needed.
            doubtful: The levels among `centres` whose names may be wrong.
            stages: Any of "prior", "zones", "pooling" and "crf".
            bones: Whether to give every bone that has a name its own segment, vertebrae included.

        Returns:
            A mask with the shape, axis order and position of `scan`.

        Raises:
            UserError: If the scan or the centres cannot be used.
        """
        check_stages(stages)
        self._last.decided = None
        upright = scan.reoriented()
        if centres is None and (vertebrae or bones or "prior" in stages or "zones" in stages):
            centres, doubtful = self._label(upright)  # It checks the scan too.
        else:
            self.labeller.check(upright, centres)
        centres = centres or {}
        parsed = self.parse(working_scan(upright))
        by_vertebra = vertebrae or bones
        with ThreadPoolExecutor(1) as pool:
            # The next steps keep only one core busy, so the vertebra network runs beside them.
            wanted = with_cut_ends(centres, scan) if by_vertebra else {}
            outlines = pool.submit(self._outline_vertebrae, parsed.channels.scan, wanted)
            logits, chosen = self.decide(parsed, stages, centres)
            self._last.decided = parsed, (logits, chosen)
            labels, ribs = chosen * np.uint8(OTHER_BONE_LABEL if by_vertebra else 1), {}
            if bones and chosen.any():
                skeleton = self._look_at(parsed, chosen)
                centres = centres if skeleton.has_spine_at(centres) else {}
                names = name_skeleton(skeleton, centres)
                labels[chosen], ribs = names.labels, names.ribs
            doubt = _expected_error(parsed.features.sizes, logits, chosen)
            mask = BoneMask(_on_scan(scan, parsed, labels), model=self.digest, doubt=doubt)
        if not by_vertebra:
            return mask
        split_vertebrae(mask.labels, outlines.result() if centres else {})
        unnamed = Segment.other_bone() if bones else Segment(OTHER_BONE_LABEL)
        return with_segments(mask, unnamed, ribs, centres.keys() - doubtful)

    def take_decided(self) -> Decided:
        """Hands over the supervoxels of this thread's last mask, once. It is not public API."""
        decided, self._last.decided = self._last.decided, None
        assert decided is not None
        return decided

    def parse(self, working: Volume) -> SupervoxelScan:
        """The supervoxels of a working grid. It is not part of the public API."""
        return self.networks.compute(lambda: parse(self.networks["bone"], working))

    def decide(
        self, parsed: SupervoxelScan, stages: Collection[str], centres: Centres
    ) -> tuple[Array, Array]:
        """Each supervoxel's logit, and whether it is bone. It is not part of the public API."""
        features, working, prior = parsed.features, parsed.channels.scan, None
        if "prior" in stages:
            prior = prior_features(self._atlases, centres, parsed.channels, parsed.supervoxels)
        is_patient = not is_specimen(parsed.channels)
        equipment = np.zeros(len(features.sizes), bool)
        if is_patient:
            equipment = in_equipment(working, features.middles)
        logits, bone = self.classifier.decide(features, stages, centres, prior, equipment)
        if is_patient:
            bone = without_pieces_in_air(parsed.channels, features, bone)
        return logits, without_specks(working, features, bone)

    @functools.cached_property
    def _atlases(self) -> list[Volume]:
        return load_atlases(self.folder)

    def _label(self, scan: Volume) -> tuple[Centres, list[str]]:
        """The labeller's centres, and the levels that it doubts."""
        labelling = self.labeller.label(scan)
        return labelling.centres, [v.level for v in labelling.vertebrae if not v.sure]

    def _look_at(self, parsed: SupervoxelScan, chosen: Array) -> Skeleton:
        networks, working = self._naming_networks, parsed.channels.scan
        return networks.compute(
            lambda: look_at(networks["naming"], working, parsed.supervoxels, chosen)
        )

    def _outline_vertebrae(self, working: Volume, centres: Centres) -> dict[str, Volume]:
        if not centres:
            return {}
        return self.networks.compute(
            lambda: outline_vertebrae(self.networks["vertebra"], working, centres)
        )


def _on_scan(scan: Volume, parsed: SupervoxelScan, labels: Array) -> Volume:
    """The supervoxels' labels on the scan's own grid."""
    mask = scan.with_voxels(np.zeros(scan.shape, np.uint8))
    refiner = Refiner(scan.reoriented(), parsed.channels, parsed.supervoxels.labels)
    refiner.fill_scan(mask.reoriented().voxels, labels)
    return mask


def _expected_error(sizes: Array, logits: Array, chosen: Array) -> float:
    """The volume that the model expects to have wrong, as a share of the mask's, up to 1."""
    if not chosen.any():
        return 1.0
    return float(min(expit(-np.abs(logits)) @ sizes / sizes[chosen].sum(), 1))
