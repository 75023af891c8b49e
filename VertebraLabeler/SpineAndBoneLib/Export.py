"""What both modules' exports share: the scan that a file refers to, and the closing message."""

from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import DICOM_ENDING

from .Geometry import scanOf

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

# Takes a dialog's title, and returns the folder of a DICOM series that Slicer's database lacks.
AskDicomFolder = Callable[[str], str | PathLike[str] | None]


def scanForExport(volumeNode: Any, path: Path, askDicomFolder: AskDicomFolder) -> "Scan":
    """The volume as the scan that `path` will refer to. For DICOM, it has its series."""
    from vertebra_labeler.reading import Scan
    from vertebra_labeler.reading.folders import files_under
    from vertebra_labeler.reading.nifti import with_header_of

    scan = scanOf(volumeNode)
    if path.suffix.lower() != DICOM_ENDING:
        # With the header of the volume's file, a NIfTI mask opens wherever that file does.
        source = fileOf(volumeNode)
        return Scan(with_header_of(source, scan) if source else scan)
    from vertebra_labeler.reading.dicom.references import series_of

    if files := _filesInDatabase(volumeNode):
        return series_of(scan, files)
    if folder := askDicomFolder(_("DICOM folder of {volume}").format(volume=volumeNode.GetName())):
        return series_of(scan, files_under(Path(folder)))
    raise UserError(_("Nothing was saved, as a DICOM result needs the folder of its series."))


def seriesInDatabase(volumeNode: Any) -> "Scan | None":
    """The volume with its series, if Slicer's database has one that still matches it."""
    if files := _filesInDatabase(volumeNode):
        from vertebra_labeler.reading.dicom.references import series_of

        with suppress(UserError):
            return series_of(scanOf(volumeNode), files)
    return None


def fileOf(volumeNode: Any) -> Path | None:
    """The file that the volume was loaded from or saved to, if any."""
    storage = volumeNode.GetStorageNode()
    return Path(storage.GetFileName()) if storage and storage.GetFileName() else None


def savedMessage(path: Path, *remarks: str) -> str:
    """The sentence that `path` was saved, then each remark that is not empty."""
    return " ".join([_("Saved {path}.").format(path=path), *filter(None, remarks)])


def _filesInDatabase(volumeNode: Any) -> list[Path]:
    if not slicer.dicomDatabase:
        return []
    uids = (volumeNode.GetAttribute("DICOM.instanceUIDs") or "").split()
    return [Path(name) for uid in uids if (name := slicer.dicomDatabase.fileForInstance(uid))]
