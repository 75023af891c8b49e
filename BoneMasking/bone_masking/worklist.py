"""A folder of scans to mask one after another. A scan is done when its mask exists."""

from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.running.cohort.finding import Skipped, scans_in
from vertebra_labeler.shared.running.cohort.items import Item

from .mask_files import SEGMENTATION_ENDING

MASKS_FOLDER = "masks"


@dataclass(frozen=True)
class Worklist:
    folder: Path
    scans: tuple[Item, ...]
    left_out: tuple[Skipped, ...]  # What may be a scan, but cannot be read as one.

    @classmethod
    def of(cls, folder: Path) -> "Worklist":
        scans, left_out = scans_in(folder, folder / MASKS_FOLDER)
        if not scans:
            raise UserError(f"{folder} holds no image files and no DICOM folders")
        return cls(folder, tuple(scans), tuple(left_out))

    def name_of(self, scan: Item | Skipped) -> str:
        """Its path from the folder down."""
        if scan.path == self.folder:
            return self.folder.name
        return scan.path.relative_to(self.folder).as_posix()

    def mask_of(self, scan: Item) -> Path:
        return self.folder / MASKS_FOLDER / (self.name_of(scan) + SEGMENTATION_ENDING)

    def remaining(self) -> list[Item]:
        return [scan for scan in self.scans if not self.mask_of(scan).exists()]
