"""A volume node as a scan that results can refer to."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import DICOM_ENDING

from .Geometry import scanOf

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan


def scanForExport(volumeNode: Any, path: Path) -> "Scan":
    """For DICOM, its series comes from Slicer's database, or a folder that the user picks."""
    from vertebra_labeler.reading import Scan, files_under

    if path.suffix.lower() != DICOM_ENDING:
        return Scan(scanOf(volumeNode))
    from vertebra_labeler.reading.dicom.references import series_of

    database, uids = (
        slicer.dicomDatabase,
        (volumeNode.GetAttribute("DICOM.instanceUIDs") or "").split(),
    )
    files = [Path(name) for uid in uids if database and (name := database.fileForInstance(uid))]
    if not files:
        title = _("DICOM folder of {volume}").format(volume=volumeNode.GetName())
        if not (folder := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)):
            raise UserError(_("Nothing was saved, as a DICOM result needs its series."))
        files = files_under(Path(folder))
    return series_of(scanOf(volumeNode), files)
