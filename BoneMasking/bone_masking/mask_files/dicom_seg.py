"""A mask as a DICOM Segmentation, with a frame on each slice of its series that has bone."""

from pathlib import Path

import highdicom
import numpy as np
from highdicom import seg
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from bone_masking.bone_mask import BoneMask
from bone_masking.supervoxels.grid import on_grid
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import Scan
from vertebra_labeler.reading.dicom.references import (
    new_series,
    save,
    source_headers,
)
from vertebra_labeler.reading.image_files import is_skewed
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.version import __version__

_SERIES_NUMBER = 902


def write_segmentation(path: Path, mask: BoneMask, scan: Scan) -> str:
    headers, framed = source_headers(scan), scan.slices[0].frame is not None
    if framed and len(headers) > 1:
        raise UserError(
            "a DICOM Segmentation cannot refer to a series of several multi-frame files"
        )
    numbers = np.zeros(256, np.uint8)
    numbers[[segment.label for segment in mask.segments]] = np.arange(len(mask.segments)) + 1
    count = int(headers[0].NumberOfFrames) if framed else len(headers)
    pixels = np.zeros((count, *scan.slices[0].size[::-1]), np.uint8)
    # The mask's planes need not be the series' own, as uneven slices are interpolated.
    for index, each in enumerate(scan.slices):
        plane = Volume(pixels[:1], each.affine)
        pixels[each.frame if framed else index] = numbers[on_grid(mask.labels, plane)[0]]
    for header in headers:
        if not framed and not header.get("SliceThickness"):
            header.SliceThickness = f"{scan.volume.spacing[0]:.4f}"
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "SpineAndBone",
        codes.DCM.ArtificialIntelligence,
        __version__,
        parameters={"model": mask.model or "none"},
    )
    descriptions = [
        seg.SegmentDescription(
            number,
            segment.name,
            *(Code(*concept) for concept in segment.concepts),
            seg.SegmentAlgorithmTypeValues.SEMIAUTOMATIC
            if mask.edited
            else seg.SegmentAlgorithmTypeValues.AUTOMATIC,
            algorithm,
            display_color=highdicom.color.CIELabColor.from_rgb(
                *(round(255 * c) for c in segment.colour)
            ),
        )
        for number, segment in enumerate(mask.segments, 1)
    ]
    segmentation = seg.Segmentation(
        headers,
        pixels,
        seg.SegmentationTypeValues.BINARY,
        descriptions,
        manufacturer_model_name="bone-masking",
        device_serial_number=mask.model or "none",
        **new_series(_SERIES_NUMBER, "Bone mask"),
    )
    save(path, segmentation)
    if is_skewed(scan.volume.affine) or len(scan.slices) != scan.volume.shape[0]:
        return "3D Slicer cannot load the DICOM Segmentation of a tilted or uneven series."
    return ""
