"""What a case's folder says is true of its scan."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bone_masking.nets.structures import Structure, structures_of
from bone_masking.supervoxels.grid import on_grid
from vertebra_labeler.reading import read_volume
from vertebra_labeler.shared.base.corpus_names import ANATOMY_FILE, BONE_FILE
from vertebra_labeler.shared.base.volume import Array, Volume

_NUMBERED_BONES_FILE = "bones.nii.gz"
_ORGANS = [kind for kind in Structure if Structure.SOFT_TISSUE < kind < Structure.COSTAL_CARTILAGE]


@dataclass(frozen=True)
class Reference:
    """Arrays on the scan's grid."""

    bone: Array
    bones: Array  # A number for each bone, or for each piece if the bones are not told apart.
    names: dict[int, str]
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
        bones = anatomy * (structures >= Structure.VERTEBRA)
        return Reference(bone, bones, {int(label): name for label, name in names.items()}, organs)
    if (folder / _NUMBERED_BONES_FILE).exists():
        return Reference(bone, read(_NUMBERED_BONES_FILE), {}, None)
    return Reference(bone, ndimage.label(bone)[0], {}, None)
