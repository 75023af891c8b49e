"""Writes a volume as a CT series, for tests and benchmarks."""

import numpy as np
from pydicom import Dataset
from pydicom.uid import CTImageStorage, generate_uid


def write_series(folder, volume, slices=None, prefix="IM", **tags):
    """One file for each index in `slices`, numbered against the order of their positions."""
    folder.mkdir(parents=True, exist_ok=True)
    slices = range(len(volume.voxels)) if slices is None else slices
    series = generate_uid()
    _, column, row = (volume.affine[:3, :3] / volume.spacing).T
    for number, index in enumerate(reversed(slices)):
        image = Dataset()
        image.SOPClassUID, image.SOPInstanceUID = CTImageStorage, generate_uid()
        image.StudyInstanceUID = image.FrameOfReferenceUID = image.SeriesInstanceUID = series
        image.Modality, image.PatientName, image.InstanceNumber = "CT", "Test^Phantom", number
        image.ImageType = ["ORIGINAL", "PRIMARY", "AXIAL"]
        image.ImagePositionPatient = volume.to_lps((index, 0, 0)).round(4).tolist()
        image.ImageOrientationPatient = np.r_[row, column].round(7).tolist()
        image.PixelSpacing = volume.spacing[1:].round(6).tolist()
        image.RescaleIntercept, image.RescaleSlope = -1024, 1
        stored = (volume.voxels[index].clip(-1024) + 1024).round().astype(np.uint16)
        image.set_pixel_data(stored, "MONOCHROME2", 16)
        image.update(tags)
        image.save_as(folder / f"{prefix}{number}", enforce_file_format=True)
    return folder
