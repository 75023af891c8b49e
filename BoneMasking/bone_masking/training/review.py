"""A record of looking at masks: which model-labelled ones may teach, and where any is wrong."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bone_masking.bone_mask import NAMED_SEGMENTS, Segment
from bone_masking.supervoxels.cortex import cortex_like
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array, Volume

from .examples import Tissue
from .tissues import DENSE_HU, in_valley, large_pieces, near

NO_CONTRAST = "no contrast"
_VERDICTS = ("stray", "unmarked bone", "maybe bone", "unclear", "injected", "fill", NO_CONTRAST)
# These verdicts say what the bone in a box is called, and nothing about what is bone.
_LABEL_OF_NAME = {
    "unnamed": 0,
    **{segment.name: segment.label for segment in (Segment.other_bone(), *NAMED_SEGMENTS.values())},
}
_LEAST_CORTEX_MM3 = 250  # Less may be a plaque or a marker on the skin.
_ENHANCED_HU, _CORTEX_HU, _UNDILUTED_HU = 140, 450, 1800
_LEAST_VEIN_MM3 = 100


@dataclass(frozen=True)
class Correction:
    verdict: str
    corners: Array  # Two opposite ones, in LPS millimetres.

    def rename(self, bones: Volume) -> None:
        """Gives the whole box a bone's label, in place, if the verdict is a name."""
        if self.verdict in _LABEL_OF_NAME:
            bones.around(self.corners, 0).voxels[...] = _LABEL_OF_NAME[self.verdict]

    def apply(self, scan: Volume, tissues: Array) -> None:
        """Corrects the tissues in place, unless the verdict is a name."""
        if self.verdict in _LABEL_OF_NAME:
            return
        # A rim beyond the box shows which pieces run out of it.
        region = scan.around(self.corners, 10)
        labels = scan.with_voxels(tissues).around(self.corners, 10).voxels
        inside = np.zeros(labels.shape, bool)
        region.with_voxels(inside).around(self.corners, 0).voxels[...] = True
        bone, dense = labels == Tissue.BONE, region.voxels > DENSE_HU
        if self.verdict == "stray":
            pieces, _ = ndimage.label(bone)
            staying = bone & np.isin(pieces, pieces[~inside])
            taken = bone | (labels == Tissue.UNKNOWN) | (region.voxels > _ENHANCED_HU)
            labels[inside & taken & ~near(staying, scan.spacing, 3)] = Tissue.MISTAKEN
        elif self.verdict == "unmarked bone":
            labels[inside & near(dense, scan.spacing, 9) & (labels == Tissue.OTHER)] = (
                Tissue.UNKNOWN
            )
        elif self.verdict == "maybe bone":
            labels[inside & dense & (labels == Tissue.OTHER)] = Tissue.UNKNOWN
        elif self.verdict == "unclear":
            labels[inside & near(dense | bone, scan.spacing, 1.5)] = Tissue.UNKNOWN
        elif self.verdict == "injected":
            core = large_pieces(region.voxels > _UNDILUTED_HU, scan.spacing, _LEAST_VEIN_MM3)
            around = near(core, scan.spacing, 3)
            labels[inside & around & bone] = Tissue.UNKNOWN
            apart = dense & ~near(bone & ~around, scan.spacing, 3)
            labels[inside & (core | apart)] = Tissue.MISTAKEN
        elif self.verdict == NO_CONTRAST:
            joined = large_pieces(region.voxels > DENSE_HU, scan.spacing, _LEAST_CORTEX_MM3)
            cortex = inside & joined & cortex_like(region.voxels) & (labels != Tissue.MISTAKEN)
            # Marrow may lie between this cortex and the mask.
            added = near(cortex & ~bone, scan.spacing, 1.5) & (region.voxels > DENSE_HU / 2)
            labels[added & (labels == Tissue.OTHER)] = Tissue.UNKNOWN
            labels[cortex & ~in_valley(region.voxels)] = Tissue.BONE
        else:
            solid = [
                ndimage.binary_fill_holes(plane) for plane in bone | (region.voxels > _CORTEX_HU)
            ]
            labels[inside & np.array(solid)] = Tissue.BONE


def read_review(path: Path) -> dict[str, list[Correction]]:
    """Each listed case's corrections, which are like ["stray", [x, y, z], [x, y, z]]."""
    try:
        review = {
            name: [Correction(verdict, np.reshape(box, (2, 3))) for verdict, *box in corrections]
            for name, corrections in json.loads(path.read_bytes()).items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a review file: {error}") from error
    for name, corrections in review.items():
        if any(each.verdict not in (*_VERDICTS, *_LABEL_OF_NAME) for each in corrections):
            raise UserError(
                f"{path}: the verdicts of {name} must be among {', '.join(_VERDICTS)} and unnamed, "
                'or be a name such as "Left femur"'
            )
    return review
