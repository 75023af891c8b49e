"""The whole pipeline, from a scan to its mask."""

import functools
from collections.abc import Collection
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from scipy.special import expit
from torch import nn

from vertebra_labeler.errors import UserError
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.shared.base.model_files import digest_of
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .bone_mask import OTHER_BONE_LABEL, BoneMask, Segment
from .classification.decision import SHIPPED_MODEL, SupervoxelClassifier, load_classifier
from .classification.equipment import in_equipment
from .classification.prior import load_atlases, prior_features
from .nets.bone import bone_logits
from .nets.networks import NETWORKS
from .nets.vertebrae import split_vertebrae, with_cut_ends
from .stages import DEFAULT_STAGES, check_stages
from .supervoxels.channels import Channels
from .supervoxels.features import Features, describe
from .supervoxels.grid import working_scan
from .supervoxels.partition import Supervoxels, candidates, partition
from .supervoxels.refinement import Refiner

_OUTSIDE_MM = 15


@dataclass(frozen=True)
class SupervoxelScan:
    """A scan cut into supervoxels and described, before any decision."""

    channels: Channels
    supervoxels: Supervoxels
    features: Features


def parse(network: nn.Module, working: Volume) -> SupervoxelScan:
    channels = Channels(working, bone_logits(network, working.voxels))
    supervoxels = partition(channels, candidates(channels))
    return SupervoxelScan(channels, supervoxels, describe(channels, supervoxels))


class Masker:
    """A loaded model. Keep one to mask many scans."""

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        device: str = "auto",
        reduced_precision: bool = True,
    ):
        self.folder = Path(model or SHIPPED_MODEL)
        self.classifier: SupervoxelClassifier = load_classifier(self.folder)
        self._networks = LoadedNetworks(self.folder, NETWORKS, device, reduced_precision)
        self.digest = digest_of(self.folder)
        self.labeller = Labeller(None, device, reduced_precision)

    def load(self) -> str:
        """Reads the bone network now, and not at the first scan. Returns the model's digest."""
        self._networks.compute(lambda: self._networks["bone"])
        return self.digest

    @functools.cached_property
    def atlases(self) -> list[Volume]:
        return load_atlases(self.folder)

    def mask(
        self,
        scan: Volume,
        vertebrae: bool = False,
        centres: Centres | None = None,
        doubtful: Collection[str] = (),
        stages: Collection[str] = DEFAULT_STAGES,
    ) -> BoneMask:
        """The mask has the scan's axes. Without `centres`, the labeller finds any that are needed.

        `doubtful` names the given centres whose level may be wrong.
        """
        check_stages(stages)
        upright = scan.reoriented()
        if centres and (scan.depth_of(list(centres.values())).min(1) < -_OUTSIDE_MM).all():
            raise UserError("all of the centres lie outside the scan: are they from another one?")
        if centres is None and (vertebrae or "prior" in stages or "zones" in stages):
            labelling = self.labeller.label(upright)
            centres = labelling.centres
            doubtful = [vertebra.level for vertebra in labelling.vertebrae if not vertebra.sure]
        parsed = self.parse(working_scan(upright))
        logits, chosen = self.decide(parsed, stages, centres or {})
        labels = scan.with_voxels(np.zeros(scan.shape, np.uint8))
        refiner = Refiner(upright, parsed.channels, parsed.supervoxels.labels)
        refiner.fill_scan(labels.reoriented().voxels, chosen)
        sizes = parsed.features.sizes
        doubt = min(expit(-np.abs(logits)) @ sizes / sizes[chosen].sum(), 1) if chosen.any() else 1
        mask = BoneMask(labels, model=self.digest, doubt=float(doubt))
        if not vertebrae:
            return mask
        return replace(
            mask, segments=self._split(parsed.channels.scan, labels, centres or {}, doubtful)
        )

    def parse(self, working: Volume) -> SupervoxelScan:
        return self._networks.compute(lambda: parse(self._networks["bone"], working))

    def decide(
        self, parsed: SupervoxelScan, stages: Collection[str], centres: Centres
    ) -> tuple[Array, Array]:
        """Each supervoxel's logit, and its label."""
        prior = None
        if "prior" in stages:
            prior = prior_features(self.atlases, centres, parsed.channels, parsed.supervoxels)
        equipment = in_equipment(parsed.channels.scan, parsed.features.middles)
        return self.classifier.decide(parsed.features, stages, centres, prior, equipment)

    def _split(
        self, working: Volume, bone: Volume, centres: Centres, doubtful: Collection[str]
    ) -> tuple[Segment, ...]:
        """Names the vertebrae of a mask of ones, in place. One without a centre is doubtful."""
        bone.voxels[...] *= OTHER_BONE_LABEL
        extended = with_cut_ends(centres, bone)
        levels = self._networks.compute(
            lambda: split_vertebrae(self._networks["vertebra"], working, bone, extended)
        )
        named = (
            Segment.vertebra(level, level in centres and level not in doubtful) for level in levels
        )
        return Segment(OTHER_BONE_LABEL), *named
