"""The endings of output files, which pick their formats. A longer one comes before its tail."""

from collections.abc import Sequence
from pathlib import Path

DICOM_ENDING = ".dcm"
CENTRE_ENDINGS = (".mrk.json", ".json", ".csv", DICOM_ENDING)
MASK_ENDINGS = (".seg.nrrd", ".nii.gz", ".nii", DICOM_ENDING)
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg")


def ending_of(path: Path, endings: Sequence[str]) -> str:
    """Empty if it has none of them."""
    return next((ending for ending in endings if path.name.lower().endswith(ending)), "")
