"""What a case's folder says is true of its scan."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bone_masking.bone_mask import NAMED_SEGMENTS
from bone_masking.nets.structures import Structure, bones_of, structures_of
from bone_masking.supervoxels.grid import on_grid
from vertebra_labeler.reading import read_volume
from vertebra_labeler.shared.base.corpus_names import ANATOMY_FILE, BONE_FILE, NAMED_BONES_FILE
from vertebra_labeler.shared.base.volume import Array, Volume

_NUMBERED_BONES_FILE = "bones.nii.gz"
_NAMES = {label: segment.name for label, segment in NAMED_SEGMENTS.items()}
_ORGANS = [kind for kind in Structure if Structure.SOFT_TISSUE < kind < Structure.COSTAL_CARTILAGE]


@dataclass(frozen=True)
class Reference:
    """Arrays on the scan's grid."""

    bone: Array
    bones: Array  # A number for each bone, or for each piece if the bones are not told apart.
    names: dict[int, str]  # Empty, unless those numbers are a mask's fixed ones.
    organs: Array | None  # Bowel, vessels and organs, clear of the edge of bone.


def read_reference(folder: Path, scan: Volume) -> Reference | None:
    """None for a case without a bone mask."""

    def read(name: str) -> Array:
        return on_grid(read_volume(folder / name), scan).astype(np.int32)

    if not (folder / BONE_FILE).exists():
        return None
    bone = read(BONE_FILE) > 0
    if (folder / ANATOMY_FILE).exists():
        anatomy = read(ANATOMY_FILE)
        names = json.loads((folder.parents[1] / "anatomy_labels.json").read_bytes())
        structures = structures_of(anatomy, names)
        organs = np.isin(structures, _ORGANS) & ~ndimage.binary_dilation(bone)
        return Reference(bone, bones_of(anatomy, names), _NAMES, organs)
    if (folder / NAMED_BONES_FILE).exists():
        return Reference(bone, read(NAMED_BONES_FILE), _NAMES, None)
    if (folder / _NUMBERED_BONES_FILE).exists():
        return Reference(bone, read(_NUMBERED_BONES_FILE), {}, None)
    return Reference(bone, ndimage.label(bone)[0], {}, None)
