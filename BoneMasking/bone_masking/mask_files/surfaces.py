"""A mask as closed, smooth surfaces in binary STL files. This alone in the engines needs VTK."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkWindowedSincPolyDataFilter

from bone_masking.bone_mask import BoneMask
from bone_masking.supervoxels.grid import box_of
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.volume import Volume, unit
from vertebra_labeler.version import __version__

# These take out the voxels' steps. A lower pass band would also thin the ribs.
_PASS_BAND = 0.05
_SMOOTHING_STEPS = 20
_HEADER_BYTES = 80
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_TRIANGLES_AT_ONCE = 1 << 16


def write_skeleton(path: Path, mask: BoneMask) -> None:
    """Writes the one surface of all the bone."""
    labels = mask.labels
    box = labels.cropped(*box_of(labels.voxels)) if labels.voxels.any() else labels
    _write(path, box.with_voxels(box.voxels > 0), mask.model)


def write_bones(paths: dict[int, Path], mask: BoneMask) -> list[Path]:
    """Writes the surface of each of these labels that has any voxel. Returns their files."""
    written = []
    for label, slices in enumerate(ndimage.find_objects(mask.labels.voxels), 1):
        if slices and label in paths:
            box = mask.labels.cropped([s.start for s in slices], [s.stop for s in slices])
            _write(paths[label], box.with_voxels(box.voxels == label), mask.model)
            written.append(paths[label])
    return written


def _write(path: Path, inside: Volume, model: str) -> None:
    points, triangles = _surface(inside)
    # Slicer reads the coordinate system from the header.
    header = f"SpineAndBone {__version__} {model} SPACE=LPS".encode()
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(header.ljust(_HEADER_BYTES) + len(triangles).to_bytes(4, "little"))
        for start in range(0, len(triangles), _TRIANGLES_AT_ONCE):
            corners = points[triangles[start : start + _TRIANGLES_AT_ONCE]]
            sides = corners[:, 1:] - corners[:, :1]
            records = np.zeros(len(corners), _TRIANGLE)
            records["corners"] = corners
            records["normal"] = unit(np.cross(sides[:, 0], sides[:, 1]))
            file.write(records.data)


def _surface(inside: Volume) -> tuple[np.ndarray, np.ndarray]:
    """Points in LPS millimetres, and triangles that run anticlockwise as seen from outside."""
    if not inside.voxels.any():
        return np.zeros((0, 3)), np.zeros((0, 3), int)
    padded = np.pad(inside.voxels, 1).view(np.uint8)  # Closes a bone that the scan's edge cuts.
    image = vtkImageData()
    image.SetDimensions(padded.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel()))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    smoother = vtkWindowedSincPolyDataFilter()
    smoother.SetInputConnection(contour.GetOutputPort())
    smoother.SetPassBand(_PASS_BAND)
    smoother.SetNumberOfIterations(_SMOOTHING_STEPS)
    smoother.NormalizeCoordinatesOn()
    smoother.Update()
    surface = smoother.GetOutput()
    indices = vtk_to_numpy(surface.GetPoints().GetData())[:, ::-1] - 1
    triangles = vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    # VTK's axes are the array's backwards, so a positive determinant mirrors its triangles.
    if np.linalg.det(inside.affine) > 0:
        triangles = triangles[:, ::-1]
    return inside.to_lps(indices).astype(np.float32), triangles
