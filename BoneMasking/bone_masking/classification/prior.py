"""The soft spatial prior: atlases of skeletons, aligned on T6 and scaled by its height."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.features import Columns
from bone_masking.supervoxels.partition import CANDIDATE_HU, Supervoxels
from vertebra_labeler.shared.base.model_files import reading_part, write_part
from vertebra_labeler.shared.base.volume import Array, Centres, Volume, transform

UNITS_PER_HEIGHT = 5


def to_atlas_space(centres: Centres) -> Array | None:
    """From LPS to fifths of T6's height around T6, or None without T6 and a neighbour."""
    neighbours = [centres[level] for level in ("T5", "T7") if level in centres]
    if "T6" not in centres or not neighbours:
        return None
    height = np.linalg.norm(np.subtract(neighbours, centres["T6"]), axis=1).mean()
    matrix = np.eye(4)
    matrix[:3] = np.c_[np.eye(3), -centres["T6"]] * UNITS_PER_HEIGHT / max(height, 1)
    return matrix


def _readings(atlas: Volume, to_atlas: Array, index: Array) -> Array:
    at = np.rint(transform(np.linalg.solve(atlas.affine, to_atlas), index)).astype(np.intp)
    inside = ((at >= 0) & (at < atlas.shape)).all(1)
    return (
        atlas.voxels.ravel()[np.ravel_multi_index(tuple(at.T), atlas.voxels.shape, "clip")] * inside
    )


def prior_features(
    atlases: Sequence[Volume], centres: Centres, channels: Channels, supervoxels: Supervoxels
) -> Columns | None:
    """The six features, from the atlas that lies best on the scan's dense voxels."""
    to_space = to_atlas_space(centres)
    if to_space is None or not atlases or not supervoxels.count:
        return None
    voxels, owners = supervoxels.members()
    index = np.transpose(np.unravel_index(voxels, supervoxels.labels.shape))
    to_atlas = to_space @ channels.scan.affine
    density = np.clip(channels.scan.voxels.ravel()[voxels[::8]] - CANDIDATE_HU, 0, 1000) * 1.0
    atlas = max(atlases, key=lambda atlas: _readings(atlas, to_atlas, index[::8]) @ density)
    votes = _readings(atlas, to_atlas, index) / 255
    sizes = np.bincount(owners)
    voted = np.bincount(owners, votes > 0)
    moments = {f"prior: moment {n}": np.bincount(owners, votes**n) / sizes for n in range(1, 5)}
    return {"prior: share voted": voted / sizes, "prior: log volume": np.log1p(voted), **moments}


def save_atlases(folder: Path, atlases: Sequence[Volume], members: Sequence[Sequence[str]]) -> None:
    description = {"origins": [a.affine[:3, 3].tolist() for a in atlases], "members": members}
    tensors = {str(number): atlas.voxels for number, atlas in enumerate(atlases)}
    write_part(folder, "atlases", description, tensors, "U8")


def load_atlases(folder: Path) -> list[Volume]:
    with reading_part(folder, "atlases") as (description, tensors):
        origins = enumerate(description["origins"])
        return [Volume.axial(tensors[str(number)], 1.0, origin) for number, origin in origins]
