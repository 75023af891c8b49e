"""Writes a volume as a CT series, for tests and benchmarks."""

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, generate_uid


def write_series(folder, volume, slices=None, prefix="IM", first_number=0, **tags):
    """One file for each index in `slices`, numbered against the order of their positions."""
    folder.mkdir(parents=True, exist_ok=True)
    slices = range(len(volume.voxels)) if slices is None else slices
    series = tags.get("SeriesInstanceUID") or generate_uid()
    _, column, row = (volume.affine[:3, :3] / volume.spacing).T
    for number, index in enumerate(reversed(slices), first_number):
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


def edit_slices(folder, edit):
    """Calls `edit(image)` on each file of the folder, and saves it again."""
    for path in folder.iterdir():
        image = dcmread(path)
        edit(image)
        image.save_as(path)
    return folder


def write_multiframe(path, volume, frames, **tags):
    """An enhanced CT whose frames are these slices, each with a scale of its own."""

    def item(**values):
        dataset = Dataset()
        dataset.update(values)
        return [dataset]

    image = Dataset()
    image.SOPClassUID, image.SOPInstanceUID = EnhancedCTImageStorage, generate_uid()
    image.StudyInstanceUID = image.FrameOfReferenceUID = image.SeriesInstanceUID = generate_uid()
    image.Modality, image.PatientName = "CT", "Test^Phantom"
    _, column, row = (volume.affine[:3, :3] / volume.spacing).T
    image.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=np.r_[row, column].round(7).tolist()),
        PixelMeasuresSequence=item(
            PixelSpacing=volume.spacing[1:].round(6).tolist(), SliceThickness=2
        ),
    )
    image.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(
                ImagePositionPatient=volume.to_lps((index, 0, 0)).round(4).tolist()
            ),
            PixelValueTransformationSequence=item(
                RescaleIntercept=-1024 - index, RescaleSlope=1, RescaleType="HU"
            ),
        )[0]
        for index in frames
    ]
    stored = np.array([volume.voxels[index].clip(-1024) + 1024 + index for index in frames])
    image.set_pixel_data(stored.astype(np.uint16), "MONOCHROME2", 16, generate_instance_uid=False)
    image.update(tags)
    image.save_as(path, enforce_file_format=True)
    return path
