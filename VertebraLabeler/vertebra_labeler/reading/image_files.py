"""Reading and writing NIfTI, NRRD and MetaImage files."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.files import ending_of
from vertebra_labeler.shared.base.scan_checks import check_grid
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume, unit

from .itk_images import itk_name, read_voxels, to_image, to_volume
from .nifti import NIFTI_ENDINGS, read_nifti

_ITK_READERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_DETACHED_HEADERS = (".nhdr", ".mhd")
_ITK_SKEW_TOLERANCE = 1e-4


def is_image_file(path: Path) -> bool:
    """Whether its name has the ending of a NIfTI, NRRD or MetaImage file."""
    return bool(ending_of(path, (*NIFTI_ENDINGS, *_ITK_READERS)))


def read_image_file(path: Path) -> tuple[Volume, str]:
    """The file's volume, and a sentence if its header left the reader a choice."""
    if ending_of(path, NIFTI_ENDINGS):
        return read_nifti(path)
    return _read_with_itk(path), ""


def write_image_file(path: Path, volume: Volume) -> None:
    """Writes a volume in the format that the name's ending asks for.

    ITK would square up skewed axes and leave the voxels, so a skewed volume is resampled.
    """
    image = to_image(volume)
    if is_skewed(volume.affine):
        corners = volume.corners()
        spacing = volume.reoriented().spacing[::-1]
        size = np.ceil(np.ptp(corners, axis=0) / spacing).astype(int).tolist()
        grid = corners.min(0).tolist(), spacing.tolist(), np.eye(3).ravel().tolist()
        image = sitk.Resample(image, size, sitk.Transform(), sitk.sitkLinear, *grid, AIR_HU)
    sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)


def is_skewed(affine: Array) -> bool:
    """Whether the axes are too far from right angles for ITK."""
    axes = unit(affine[:3, :3].T)
    return bool(np.abs(axes @ axes.T - np.eye(3)).max() > _ITK_SKEW_TOLERANCE)


def _read_with_itk(path: Path) -> Volume:
    ending = ending_of(path, tuple(_ITK_READERS))
    if ending in _DETACHED_HEADERS:
        other_cause = ", or the data file that it names is missing"
    else:
        other_cause = ", or it is not what its name says"
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_ITK_READERS[ending])
    reader.SetFileName(itk_name(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise ScanError(f"its header is damaged{other_cause}") from error
    check_grid(reader.GetSize(), reader.GetSpacing(), reader.GetNumberOfComponents())
    try:
        return to_volume(read_voxels(reader))
    except RuntimeError as error:
        raise ScanError(f"it is truncated or damaged{other_cause}") from error
