"""A folder of scans to mask one after another. A scan is done when its mask exists."""

from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.dicom import is_ct_image
from vertebra_labeler.errors import UserError
from vertebra_labeler.image_files import is_image_file

from .mask_files import SEGMENTATION_ENDING

MASKS_FOLDER = "masks"


@dataclass(frozen=True)
class Worklist:
    folder: Path
    scans: tuple[Path, ...]

    @classmethod
    def of(cls, folder: Path) -> "Worklist":
        """Its image files, and each folder within it that holds CT slices."""
        scans = set()
        for path in folder.rglob("*"):
            parts = path.relative_to(folder).parts
            if parts[0] == MASKS_FOLDER or any(p[0] == "." for p in parts) or path.parent in scans:
                continue
            if path.is_file() and not path.name.lower().endswith(SEGMENTATION_ENDING):
                if is_image_file(path):
                    scans.add(path)
                elif is_ct_image(path):
                    scans.add(path.parent)
        if not scans:
            raise UserError(f"{folder} holds no image files and no DICOM folders")
        return cls(folder, tuple(sorted(scans)))

    def name_of(self, scan: Path) -> str:
        return scan.relative_to(self.folder).as_posix() if scan != self.folder else self.folder.name

    def mask_of(self, scan: Path) -> Path:
        return self.folder / MASKS_FOLDER / (self.name_of(scan) + SEGMENTATION_ENDING)

    def remaining(self) -> list[Path]:
        return [scan for scan in self.scans if not self.mask_of(scan).exists()]
