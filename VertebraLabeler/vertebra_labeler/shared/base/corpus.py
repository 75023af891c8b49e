"""A folder of labelled scans: which cases it holds, and which of them are held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.errors import UserError

from .centre_files import read_centres, read_doubtful
from .corpus_names import CENTRES_FILE, FOLDS, MANIFEST_FILE, SCAN_FILE, VERTEBRAE_FILE
from .levels import ALL_LEVELS
from .tables import ANSWERS, read_table
from .volume import Centres

NO_FOLD = 0
_REQUIRED_FILE = {"scans": SCAN_FILE, "limbs": SCAN_FILE, "shapes": VERTEBRAE_FILE}
_SPLITS = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "val": "validation",
    "test": "test",
}


@dataclass(frozen=True)
class Entry:
    """What cases.csv says of a case."""

    split: str = "train"
    levels_sure: bool = True
    subject: str = ""
    judges_levels: bool = False  # Whether its levels_sure is filled in.


@dataclass(frozen=True)
class Case:
    """One scan or label map of a dataset. All cases of a subject share a split and a fold."""

    name: str
    group: str  # "scans", "limbs" (no spine) or "shapes" (label maps without a CT)
    split: str  # "train", "validation" or "test"
    levels_sure: bool  # Whether the names of its centres can be learnt and scored.
    fold: int  # For cross-validation, from 1. A subject with nothing but shapes has NO_FOLD.
    subject: str = ""  # The patient. It defaults to the case's name.

    def __post_init__(self) -> None:
        object.__setattr__(self, "subject", self.subject or self.name)

    def folder(self, corpus: Path) -> Path:
        return corpus / self.group / self.name

    def is_held_out(self, fold: int | None) -> bool:
        """Whether it is in that fold, or without a fold, in the validation split."""
        return self.split == "validation" if fold is None else self.fold == fold


def list_cases(corpus: Path) -> list[Case]:
    """Every case, by group and then by name, whichever labels it has.

    A case that cases.csv doesn't list is for training, unless its subject is listed elsewhere.
    """
    folders = _case_folders(corpus)
    manifest = read_manifest(corpus / MANIFEST_FILE)
    if absent := manifest.keys() - {folder.name for folder in folders}:
        raise UserError(f"{MANIFEST_FILE} lists {min(absent)}, which has no folder in {corpus}")
    subjects = {name: entry.subject for name, entry in manifest.items()}
    splits = {entry.subject or name: entry.split for name, entry in manifest.items()}
    subject_of = {folder: subjects.get(folder.name) or folder.name for folder in folders}
    folds = _deal_folds(subject_of)
    return [
        Case(
            folder.name,
            folder.parent.name,
            splits.get(subject, "train"),
            _levels_are_sure(folder, manifest.get(folder.name)),
            folds.get(subject, NO_FOLD),
            subject,
        )
        for folder, subject in subject_of.items()
    ]


def centres_of(folder: Path) -> Centres:
    """The centres in a case's folder, or none if it has no such file."""
    return read_centres(folder / CENTRES_FILE) if (folder / CENTRES_FILE).exists() else {}


def level_range(folder: Path) -> tuple[int, ...]:
    """A key that sorts cases from the neck down: the ranks of their last and first levels."""
    ranks = [ALL_LEVELS.index(level) for level in centres_of(folder)]
    return (ranks[-1], ranks[0]) if ranks else ()


def read_manifest(path: Path) -> dict[str, Entry]:
    """The rows of a cases.csv by case name, or none if there is no such file."""
    manifest: dict[str, Entry] = {}
    split_of_subject: dict[str, str] = {}
    for row in read_table(path, ("case", "split")) if path.exists() else ():
        if not (name := row["case"]):
            continue
        if name in manifest:
            raise UserError(f"{path} lists case {name} twice")
        entry = manifest[name] = _entry(path, row)
        subject = entry.subject or name
        if split_of_subject.setdefault(subject, entry.split) != entry.split:
            raise UserError(f"{path}: subject {subject} has cases in two splits: put them in one")
    return manifest


def _entry(path: Path, row: dict[str, str]) -> Entry:
    name = row["case"]
    split = row["split"].lower()
    sure = row.get("levels_sure", "").lower()
    if split not in _SPLITS:
        raise UserError(f"{path}: case {name} has split {split!r}, not train, validation or test")
    if sure not in ANSWERS:
        raise UserError(f"{path}: case {name} has levels_sure {sure!r}, not yes or no")
    return Entry(_SPLITS[split], ANSWERS[sure], row.get("subject", ""), bool(sure))


def _case_folders(corpus: Path) -> list[Path]:
    folders = []
    for group, required in _REQUIRED_FILE.items():
        for folder in sorted(path for path in (corpus / group).glob("[!.]*") if path.is_dir()):
            if not (folder / required).is_file():
                raise UserError(f"case {folder.name} has no {required}")
            folders.append(folder)
    return folders


def _levels_are_sure(folder: Path, entry: Entry | None) -> bool:
    """What cases.csv says, or else whether no name is both doubted and unreviewed."""
    if entry and entry.judges_levels:
        return entry.levels_sure
    return not (centres_of(folder) and read_doubtful(folder / CENTRES_FILE))


def _deal_folds(subject_of: dict[Path, str]) -> dict[str, int]:
    """The fold of each subject that has a CT, given the subject of each case's folder."""
    ranges = {folder: level_range(folder) for folder in subject_of if folder.parent.name == "scans"}
    # Each kind is dealt out by itself, and spines in order, so that every fold gets all sorts.
    kinds: Sequence[list[Path]] = (
        sorted((folder for folder in ranges if ranges[folder]), key=ranges.__getitem__),
        [folder for folder in subject_of if folder.parent.name == "limbs"],
        [folder for folder in ranges if not ranges[folder]],
    )
    folds: dict[str, int] = {}
    for folders in kinds:
        subjects = dict.fromkeys(subject_of[folder] for folder in folders)
        undealt = [subject for subject in subjects if subject not in folds]
        folds |= {subject: turn % FOLDS + 1 for turn, subject in enumerate(undealt)}
    return folds
