"""A folder of labelled scans: which cases it holds, and which of them are held out."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..levels import ALL_LEVELS
from ..markups import read_centres
from .settings import FOLDS

SCAN_FILE = "ct.nii.gz"
CENTRES_FILE = "centres.mrk.json"
BONE_FILE = "bone.nii.gz"
_REQUIRED_FILES = {
    "scans": (SCAN_FILE, CENTRES_FILE),
    "limbs": (SCAN_FILE,),
    "shapes": ("vertebrae.nii.gz",),
}


@dataclass(frozen=True)
class Case:
    name: str
    group: str  # "scans", "limbs" (no spine) or "shapes" (label maps without a CT)
    split: str
    levels_sure: bool
    fold: int  # For cross-validation. Shapes are in no fold.

    def folder(self, corpus: Path) -> Path:
        return corpus / self.group / self.name

    def is_held_out(self, fold: int | None) -> bool:
        return self.split == "validation" if fold is None else self.fold == fold


def list_cases(corpus: Path) -> list[Case]:
    """Every case folder. Those that cases.csv doesn't list are for training."""
    manifest = read_manifest(corpus / "cases.csv")
    cases = []
    for group, required in _REQUIRED_FILES.items():
        folders = sorted(path for path in (corpus / group).glob("[!.]*") if path.is_dir())
        # A case that was saved for bone masking alone has nothing to teach the labeller.
        for folder in [f for f in folders if group == "scans" and _has_only_bone(f)]:
            folders.remove(folder)
            manifest.pop(folder.name, None)
        for path in (folder / name for folder in folders for name in required):
            if not path.is_file():
                raise UserError(f"case {path.parent.name} has no {path.name}")
        if group == "scans":
            folders.sort(key=_level_range)  # Dealing these out gives each fold every region.
        for rank, folder in enumerate(folders):
            split, sure = manifest.pop(folder.name, ("train", True))
            fold = 0 if group == "shapes" else rank % FOLDS + 1
            cases.append(Case(folder.name, group, split, sure, fold))
    if not any(case.group == "scans" for case in cases):
        raise UserError(
            f"{corpus} holds no cases: expected scans/CASE/{SCAN_FILE} and {CENTRES_FILE}"
        )
    if manifest:
        raise UserError(f"cases.csv lists {next(iter(manifest))}, which has no folder in {corpus}")
    return cases


def _has_only_bone(folder: Path) -> bool:
    return (folder / BONE_FILE).exists() and not (folder / CENTRES_FILE).exists()


def _level_range(folder: Path) -> tuple[int, int]:
    ranks = [ALL_LEVELS.index(level) for level in read_centres(folder / CENTRES_FILE)]
    if not ranks:
        raise UserError(f"case {folder.name} has no centres: a scan without a spine goes in limbs/")
    return ranks[-1], ranks[0]


def read_manifest(path: Path) -> dict[str, tuple[str, bool]]:
    """Each listed case's split, and whether its levels are sure."""
    if not path.exists():
        return {}
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8: save it as CSV UTF-8") from error
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=separator)
        for row in rows:
            header = [cell.strip().lower().replace(" ", "_") for cell in row]
            if "case" in header and "split" in header:
                records = [dict(zip(header, map(str.strip, row), strict=False)) for row in rows]
                return _parse_records(path, records)
    raise UserError(f"{path} has no header row with the columns case and split")


def _parse_records(path: Path, records: Sequence[dict[str, str]]) -> dict[str, tuple[str, bool]]:
    manifest = {}
    for record in records:
        if not (name := record.get("case")):
            continue
        split, sure = record.get("split", "").lower(), record.get("levels_sure", "").lower()
        if split not in ("train", "validation"):
            raise UserError(f"{path}: case {name} has split {split!r}, not train or validation")
        if sure not in ("", "yes", "no"):
            raise UserError(f"{path}: case {name} has levels_sure {sure!r}, not yes or no")
        if name in manifest:
            raise UserError(f"{path} lists case {name} twice")
        manifest[name] = split, sure != "no"
    return manifest
