"""The real scans that tests and benchmarks use."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_labeler.reading.itk_images import to_image, to_volume
from vertebra_labeler.shared.base.levels import level_names

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "Resources" / "SpineAndBoneChestCT.nii.gz"
CORPUS = ROOT.parent / "shared" / "data"
SAMPLE_LEVELS = level_names()[6:21]  # C7 to L2. The scan's ends cut C6 and L3.


def on_grid(volume, shape):
    """The same field of view with another number of voxels."""
    image = to_image(volume)
    ratio = volume.shape / shape
    origin = volume.to_lps(ratio / 2 - 0.5).tolist()
    geometry = origin, (volume.spacing * ratio)[::-1].tolist(), image.GetDirection()
    size = np.array(shape)[::-1].tolist()
    return to_volume(
        sitk.Resample(image, size, sitk.Transform(), sitk.sitkLinear, *geometry, -1000)
    )


def assert_same(read, volume):
    np.testing.assert_array_equal(read.voxels, volume.voxels)
    np.testing.assert_allclose(read.corners(), volume.corners(), atol=0.01)


def stored_as(volume, axes):
    return to_volume(sitk.DICOMOrient(to_image(volume), axes))
