"""A folder of labelled scans: which cases it holds, and which of them are held out."""

from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.errors import UserError

from .centre_files import read_centres, read_doubtful
from .corpus_names import BONE_FILE, CENTRES_FILE, FOLDS, SCAN_FILE
from .levels import ALL_LEVELS
from .tables import ANSWERS, read_table

_REQUIRED_FILES = {
    "scans": (SCAN_FILE, CENTRES_FILE),
    "limbs": (SCAN_FILE,),
    "shapes": ("vertebrae.nii.gz",),
}
_SPLITS = {"training": "train", "val": "validation"} | {
    s: s for s in ("train", "validation", "test")
}


@dataclass(frozen=True)
class Entry:
    """What cases.csv says of a case."""

    split: str = "train"
    levels_sure: bool = True
    subject: str = ""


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
        folds: dict[str, int] = {}
        for folder in folders:
            # Names that the labeller doubted, and nobody has reviewed, are no truth to learn.
            doubted = group == "scans" and read_doubtful(folder / CENTRES_FILE)
            entry = manifest.pop(folder.name, Entry(levels_sure=not doubted))
            fold = folds.setdefault(entry.subject or folder.name, len(folds) % FOLDS + 1)
            cases.append(
                Case(folder.name, group, entry.split, entry.levels_sure, fold * (group != "shapes"))
            )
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


def read_manifest(path: Path) -> dict[str, Entry]:
    manifest, subjects = {}, dict[str, str]()
    for record in read_table(path, ("case", "split")) if path.exists() else ():
        if not (name := record["case"]):
            continue
        split, sure = record["split"].lower(), record.get("levels_sure", "").lower()
        if split not in _SPLITS:
            raise UserError(
                f"{path}: case {name} has split {split!r}, not train, validation or test"
            )
        if sure not in ANSWERS:
            raise UserError(f"{path}: case {name} has levels_sure {sure!r}, not yes or no")
        if name in manifest:
            raise UserError(f"{path} lists case {name} twice")
        entry = manifest[name] = Entry(_SPLITS[split], ANSWERS[sure], record.get("subject", ""))
        if entry.subject and subjects.setdefault(entry.subject, entry.split) != entry.split:
            raise UserError(f"{path}: subject {entry.subject} has cases in two splits")
    return manifest
