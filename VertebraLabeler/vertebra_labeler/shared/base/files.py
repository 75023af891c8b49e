"""Reading text, and writing files so that a failure leaves nothing half done."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vertebra_labeler.errors import UserError

DICOM_ENDING = ".dcm"
CENTRES_STEM = "centres"  # The name of a scan's files in a labelling cohort.
CENTRE_ENDINGS = (".mrk.json", ".json", ".csv", DICOM_ENDING)
TABLE_ENDING = ".csv"
SURFACE_ENDING = ".stl"
MASK_ENDINGS = (".seg.nrrd", ".nii.gz", ".nii", DICOM_ENDING, TABLE_ENDING, SURFACE_ENDING)
CAPTURE_ENDING = ".sc.dcm"  # A DICOM secondary capture.
MEASUREMENT_ENDINGS = (TABLE_ENDING, ".png", ".pdf", CAPTURE_ENDING, DICOM_ENDING)
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path with the same ending, which takes `path`'s place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, which may start with a byte order mark."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8: save it as UTF-8, or as CSV UTF-8") from error


def write_text(path: Path, text: str) -> None:
    """Writes UTF-8, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", "replace", newline="")


def check_output(
    path: Path, endings: Sequence[str], overwrite: bool, inputs: Iterable[Path] = ()
) -> None:
    """Refuses a name with another ending, a folder, an input, or a file that must be kept."""
    if not ending_of(path, endings):
        raise UserError(f"cannot write {path}: its name must end in {' or '.join(endings)}")
    if path.is_dir():
        raise UserError(f"cannot write {path}: it is a folder")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UserError(f"cannot write {path}: it is one of the input files")
    if path.exists() and not overwrite:
        raise UserError(
            f"{path} exists and may hold corrections: choose another name, or pass --overwrite"
        )


def ending_of(path: Path, endings: Sequence[str]) -> str:
    """The first of the endings that the name has, in any case, or "" if it has none."""
    return next((ending for ending in endings if path.name.lower().endswith(ending)), "")
