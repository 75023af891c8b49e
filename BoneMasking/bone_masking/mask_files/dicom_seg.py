"""A mask as a DICOM Segmentation, with a frame on each slice of its series that has bone."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import highdicom
import numpy as np
from highdicom import seg
from highdicom.sr import CodedConcept
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import CTImageStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from bone_masking.bone_mask import BoneMask, Segment, relabelled
from bone_masking.supervoxels.grid import on_grid
from vertebra_labeler.reading import Scan
from vertebra_labeler.reading.dicom.references import Source, new_series, save, source_of
from vertebra_labeler.reading.dicom.slices import Slice, heights_of
from vertebra_labeler.reading.dicom.stacking import is_even
from vertebra_labeler.shared.base.volume import Array, Volume, unit
from vertebra_labeler.version import __version__

_SERIES_NUMBER = 902
_MOST_SIDESTEP = 0.25  # In pixels. A series whose slices move further sideways is tilted.


def write_segmentation(path: Path, mask: BoneMask, scan: Scan) -> str:
    """Writes the file. Returns sentences on what it cannot do, or ""."""
    source = source_of(scan)
    spacing = _slice_spacing(scan)
    stand_ins = [_stand_in(each, source, scan.slices[0], spacing) for each in scan.slices]
    segmentation = seg.Segmentation(
        stand_ins,
        _segment_numbers(mask, scan.slices),
        seg.SegmentationTypeValues.BINARY,
        [_described(segment, number, mask) for number, segment in enumerate(mask.segments, 1)],
        manufacturer_model_name="bone-masking",
        device_serial_number=mask.model or "none",
        **new_series(_SERIES_NUMBER, "Bone mask"),
    )
    slices = {
        header.SOPInstanceUID: each for header, each in zip(stand_ins, scan.slices, strict=True)
    }
    _refer_to_slices(segmentation, slices, source)
    save(path, segmentation)
    return f"{source.note} {_loading_note(scan.slices)}".strip()


def _slice_spacing(scan: Scan) -> float:
    """The measured distance between the scan's planes, along their normal."""
    return float(abs(scan.volume.affine[:3, 0] @ scan.slices[0].affine[:3, 0]))


def _stand_in(image: Slice, source: Source, first: Slice, spacing: float) -> Dataset:
    """A plain CT header for a slice, with the first slice's orientation and the measured spacing.

    highdicom copies its sources' geometry, and refuses those that differ in the last decimal, or
    are frames of several files. So it gets these in place of the series' own headers.
    """
    header = source.header(image.path)
    _, down, across = first.affine[:3, :3].T
    header.ImagePositionPatient = _decimal_strings(image.affine[:3, 3])
    header.ImageOrientationPatient = _decimal_strings([*unit(across), *unit(down)])
    header.PixelSpacing = _decimal_strings(np.linalg.norm([down, across], axis=1))
    header.SliceThickness = header.SpacingBetweenSlices = _decimal_strings([spacing])
    header.SOPClassUID, header.SOPInstanceUID = CTImageStorage, generate_uid()
    header.Columns, header.Rows = image.size
    return header


def _decimal_strings(numbers: Iterable[float]) -> list[str]:
    """The numbers within the 16 characters that DICOM allows each."""
    return [format_number_as_ds(round(float(number), 8)) for number in numbers]


def _segment_numbers(mask: BoneMask, slices: Sequence[Slice]) -> Array:
    """Each pixel's segment, counted from 1, on the series' own slices."""
    numbers = {segment.label: number for number, segment in enumerate(mask.segments, 1)}
    pixels = np.zeros((len(slices), *slices[0].size[::-1]), np.uint8)
    for index, each in enumerate(slices):
        pixels[index] = relabelled(_plane_on(mask.labels, Volume(pixels[:1], each.affine)), numbers)
    return pixels


def _plane_on(labels: Volume, image: Volume) -> Array:
    """The labels on one slice. It is no plane of theirs if the slices were uneven."""
    rows, columns = image.shape[1:] - 1
    corners = np.array([[0, 0, 0], [0, rows, 0], [0, 0, columns], [0, rows, columns]])
    nearest = np.rint(labels.to_index(image.to_lps(corners))).astype(int)
    plane = nearest[0, 0]
    is_plane = np.array_equal(nearest, corners + np.array([plane, 0, 0]))
    if (
        is_plane
        and 0 <= plane < labels.shape[0]
        and labels.voxels.shape[1:] == image.voxels.shape[1:]
    ):
        return labels.voxels[plane]
    return on_grid(labels, image)[0]


def _described(segment: Segment, number: int, mask: BoneMask) -> seg.SegmentDescription:
    category, kind = segment.concepts
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "SpineAndBone",
        codes.DCM.ArtificialIntelligence,
        __version__,
        parameters={"model": mask.model or "none"},
    )
    red, green, blue = (round(255 * channel) for channel in segment.colour)
    description = seg.SegmentDescription(
        number,
        segment.name,
        Code(*category),
        Code(*kind),
        "SEMIAUTOMATIC" if mask.edited else "AUTOMATIC",
        algorithm,
        display_color=highdicom.color.CIELabColor.from_rgb(red, green, blue),
    )
    if side := segment.laterality:
        (coded_kind,) = description.SegmentedPropertyTypeCodeSequence
        coded_kind.SegmentedPropertyTypeModifierCodeSequence = [CodedConcept(*side)]
    return description


def _refer_to_slices(segmentation: Dataset, slices: dict[str, Slice], source: Source) -> None:
    """Replaces each reference to a stand-in, whose UID is the key of its slice, by the real one."""
    for groups in segmentation.PerFrameFunctionalGroupsSequence:
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        # The frames of several segments on one slice share their reference.
        if image := slices.get(reference.ReferencedSOPInstanceUID):
            reference.update(_reference(*source.images[image.path]))
            if image.frame is not None:
                reference.ReferencedFrameNumber = image.frame + 1
    files = [_reference(*uids) for uids in source.images.values()]
    segmentation.SourceImageSequence = files
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = files


def _reference(class_uid: str, instance_uid: str) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = class_uid
    reference.ReferencedSOPInstanceUID = instance_uid
    return reference


def _loading_note(slices: Sequence[Slice]) -> str:
    """A sentence if Slicer, whose dcmqi puts all frames on one upright grid, would go wrong."""
    origins = np.array([each.affine[:3, 3] for each in slices])
    indices = Volume(np.empty(0), slices[0].affine).to_index(origins)
    if np.abs(indices[:, 1:]).max() > _MOST_SIDESTEP:
        cause = "tilted"
    elif not is_even(heights_of(slices)):
        cause = "unevenly spaced"
    else:
        return ""
    return (
        f"Its slices are {cause}, so 3D Slicer (dcmqi) cannot load this DICOM Segmentation "
        "exactly: for Slicer, write .seg.nrrd."
    )
