"""A folder of scans to mask one after another. A scan is done when its mask exists."""

from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.running.finding import Item, scans_in

from .mask_files import SEGMENTATION_ENDING

MASKS_FOLDER = "masks"


@dataclass(frozen=True)
class Worklist:
    folder: Path
    scans: tuple[Item, ...]

    @classmethod
    def of(cls, folder: Path) -> "Worklist":
        if not (scans := scans_in(folder, folder / MASKS_FOLDER)[0]):
            raise UserError(f"{folder} holds no image files and no DICOM folders")
        return cls(folder, tuple(scans))

    def name_of(self, scan: Item) -> str:
        inside = scan.path != self.folder
        return scan.path.relative_to(self.folder).as_posix() if inside else self.folder.name

    def mask_of(self, scan: Item) -> Path:
        return self.folder / MASKS_FOLDER / (self.name_of(scan) + SEGMENTATION_ENDING)

    def remaining(self) -> list[Item]:
        return [scan for scan in self.scans if not self.mask_of(scan).exists()]
