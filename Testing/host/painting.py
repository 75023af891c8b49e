"""Finding places to paint, and what the effect would take there."""

import numpy as np
import slicer
from scipy import ndimage


def deepest(mask):
    depths = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1, 1:-1]
    return np.array(np.unravel_index(depths.argmax(), mask.shape))


def hounsfield(annotator):
    return slicer.util.arrayFromVolume(annotator.volume)


def inAorta(annotator):
    nearBone = ndimage.binary_dilation(annotator.voxels(), iterations=2)
    return deepest((hounsfield(annotator) > 200) & ~nearBone)


def voxelsOf(annotator, chosen):
    """The mask of a selection of supervoxels."""
    mask = np.zeros(hounsfield(annotator).shape, bool)
    mask[tuple(annotator.workspace.things.canvas.piece(chosen).indices().T)] = True
    return mask


def supervoxelAt(annotator, index, level=0):
    return voxelsOf(annotator, annotator.workspace.things.under_brush(index[None], 0, level))


def model(name):
    return slicer.mrmlScene.GetFirstNodeByName(name)
