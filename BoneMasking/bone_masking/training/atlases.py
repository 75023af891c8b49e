"""Building the spatial prior's atlases from the training masks that show T6."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bone_masking.classification.prior import to_atlas_space
from vertebra_labeler.shared.base.volume import Array, Volume, transform

from .examples import Example, Tissue

_SIGMA = 0.5
_GRID = Volume.axial(np.empty((300, 120, 140), bool), 1.0, (-70, -80, -210))


def has_landmark(example: Example) -> bool:
    return bool(
        example.tissues
        and example.source != "synthetic"
        and example.case.levels_sure
        and to_atlas_space(example.centres) is not None
    )


def build_atlases(examples: Sequence[Example]) -> tuple[list[Volume], list[list[str]]]:
    """The atlases, and the names of the cases in each."""
    examples = [example for example in examples if has_landmark(example)]
    if not examples:
        return [], []
    masks = sparse.vstack([_aligned(example) for example in examples]).tocsr()
    affinity = dice_affinities(masks)
    exemplars, clusters = _propagate(affinity, 75)
    clusters = _propagate(affinity[np.ix_(exemplars, exemplars)], 50)[1][clusters]
    groups = [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]
    atlases = [_equalised(masks[group].sum(0)) for group in groups]
    return atlases, [[examples[index].case.name for index in group] for group in groups]


def dice_affinities(masks: sparse.csr_array) -> Array:
    shared = (masks @ masks.T).toarray()
    dice = 2 * shared / np.maximum(np.add.outer(shared.diagonal(), shared.diagonal()), 1)
    return np.exp(-(1 - dice) / _SIGMA)


def _aligned(example: Example) -> sparse.csr_array:
    """The mask as one row. A cell is bone if any of it is."""
    to_space = to_atlas_space(example.centres)
    assert example.tissues and to_space is not None
    to_grid = np.linalg.solve(_GRID.affine, to_space @ example.tissues.affine)
    at = np.rint(transform(to_grid, np.argwhere(example.tissues.voxels == Tissue.BONE))).astype(int)
    at = at[((at >= 0) & (at < _GRID.shape)).all(1)]
    cells = np.unique(np.ravel_multi_index(tuple(at.T), _GRID.voxels.shape))
    return sparse.csr_array((np.ones(len(cells)), cells, [0, len(cells)]), (1, _GRID.voxels.size))


def _propagate(affinity: Array, percentile: float) -> tuple[Array, Array]:
    """Exemplars, and each item's cluster. A higher `percentile` of preference makes more."""
    from sklearn.cluster import affinity_propagation

    if len(affinity) > 2:
        preference = np.percentile(affinity[np.triu_indices(len(affinity), 1)], percentile)
        exemplars, clusters = affinity_propagation(
            affinity, preference=preference, damping=0.8, max_iter=1000, random_state=0
        )
        if len(exemplars):
            return exemplars, clusters
    return np.zeros(1, int), np.zeros(len(affinity), int)


def _equalised(votes: Array) -> Volume:
    votes = votes.astype(int).reshape(_GRID.shape)
    ranks = np.cumsum(np.bincount(votes[votes > 0]))
    atlas = _GRID.with_voxels(np.ceil(255 * ranks / ranks[-1]).astype(np.uint8)[votes])
    return atlas.around(atlas.to_lps(np.argwhere(votes)), 0)
