"""The layouts of public datasets and the project's own, told apart by what a folder holds."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import NO_FOLD, Case, centres_of, level_range, list_cases
from vertebra_labeler.shared.base.corpus_names import (
    BONE_FILE,
    CENTRES_FILE,
    SCAN_FILE,
    VERTEBRAE_FILE,
)
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.tables import read_table

from .source import Source
from .splits import split_by_subject

_IMAGE_ENDINGS = (".nii.gz", ".nii")
_VERSE_ENDINGS = {
    "centres": r"(_seg-[a-z]+_ctd|_iso-ctd|_ctd)\.json",
    "mask": r"(_seg-vert_msk|_seg)\.nii(\.gz)?",
    "scan": r"(_ct)?\.nii(\.gz)?",
}
_TOTAL_SEGMENTATOR_MASKS = (*(f"vertebrae_{level.lower()}" for level in ALL_LEVELS), "sacrum")


def list_sources(data: Path) -> list[Source]:
    """The cases of a dataset's folder that the labeller can learn from, or be scored on."""
    if not data.is_dir():
        raise UserError(f"{data} is not a folder")
    is_corpus = any(data.glob(f"scans/*/{SCAN_FILE}"))
    sources = _corpus(data) if is_corpus else _public_dataset(data)
    if not any(source.case.group == "scans" for source in sources):
        raise UserError(
            f"{data} holds no cases: expected scans/CASE/{SCAN_FILE} and {CENTRES_FILE}, or the "
            "layout of VerSe, CSI 2014 or TotalSegmentator"
        )
    return sources


def _corpus(data: Path) -> list[Source]:
    scans, others = [], []
    for case in list_cases(data):
        folder = case.folder(data)
        if case.group == "limbs":
            others.append(Source(case, folder / SCAN_FILE, ()))
        elif case.group == "shapes":
            others.append(Source(case, None, (folder / VERTEBRAE_FILE,)))
        elif centres_of(folder):
            scans.append(Source(case, folder / SCAN_FILE, (folder / CENTRES_FILE,)))
        elif not (folder / BONE_FILE).exists():  # With one, it was saved for bone masking alone.
            raise UserError(
                f"case {case.name} has no centres: add its {CENTRES_FILE}, or put a scan without "
                "a spine in limbs/"
            )
    # Training draws cases by their place in this list, so checkpoints depend on its order.
    return sorted(scans, key=lambda source: level_range(source.case.folder(data))) + others


def _public_dataset(data: Path) -> list[Source]:
    files = sorted(p for p in data.rglob("[!.]*") if p.is_file() and "__MACOSX" not in p.parts)
    sources = _total_segmentator(data) or _verse(data, files) or _csi(data, files)
    return split_by_subject(data, sources) if sources else []


def _source(name: str, split: str, scan: Path, labels: Sequence[Path], subject: str) -> Source:
    return Source(Case(name, "scans", split, True, NO_FOLD, subject), scan, tuple(labels))


def _split_named_in(text: str) -> str:
    """The split that a folder's name or a table's cell names, or "" if it names none."""
    match = re.search(r"(?<![a-z])(val|test|train)(id|idation|ing)?(?![a-z])", text.lower())
    if not match:
        return ""
    return "validation" if match[1] == "val" else match[1]


def _split_of_folders(data: Path, path: Path) -> str:
    """The split that the innermost of the file's folders names, or "" if none does."""
    for folder in reversed(path.parent.relative_to(data).parts):
        if split := _split_named_in(folder):
            return split
    return ""


def _stem(path: Path) -> str:
    return re.sub(r"(\.nii(\.gz)?|\.json|\.lml)$", "", path.name, flags=re.IGNORECASE)


def _total_segmentator(data: Path) -> list[Source]:
    folders = sorted(path.parent for path in data.glob("[!.]*/segmentations"))
    splits = {}
    if folders and (data / "meta.csv").exists():
        rows = read_table(data / "meta.csv", ("image_id", "split"))
        splits = {row["image_id"]: _split_named_in(row["split"]) for row in rows}
    sources = []
    for folder in folders:
        name = folder.name
        if not (folder / SCAN_FILE).is_file():
            raise UserError(f"case {name} has no {SCAN_FILE}")
        images = (folder / "segmentations").glob("*.[nN][iI][iI]*")
        files = {_stem(path).lower(): path for path in images}
        masks = [files[mask] for mask in _TOTAL_SEGMENTATOR_MASKS if mask in files]
        if not masks:
            raise UserError(f"case {name} has no vertebrae_LEVEL.nii.gz in its segmentations")
        sources.append(_source(name, splits.get(name, ""), folder / SCAN_FILE, masks, name))
    return sources


def _verse(data: Path, files: Sequence[Path]) -> list[Source]:
    """The cases of VerSe's BIDS release or its challenges. Centroids come before a mask."""
    sources, unpaired = [], list[Path]()
    for name, parts in _verse_files(files).items():
        scan = parts.get("scan")
        labels = parts.get("centres") or parts.get("mask")
        if scan and labels:
            split = _split_of_folders(data, scan)
            sources.append(_source(name, split, scan, [labels], _verse_subject(name)))
        else:
            unpaired += parts.values()
    if sources:
        _pass_over(unpaired)
    return sources


def _verse_files(files: Sequence[Path]) -> dict[str, dict[str, Path]]:
    """For each case's name, its file of each kind that it has."""
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in files:
        for kind, ending in _VERSE_ENDINGS.items():
            if match := re.fullmatch(f"(.+?){ending}", path.name, re.IGNORECASE):
                other = found[match[1]].setdefault(kind, path)
                if other != path and not (kind == "centres" and _are_same_centres(other, path)):
                    raise UserError(f"{other} and {path} are both of case {match[1]}: rename one")
                break
    return found


def _are_same_centres(first: Path, second: Path) -> bool:
    """Whether they are copies, or the two forms that the challenges gave side by side."""
    return first.parent == second.parent or first.read_bytes() == second.read_bytes()


def _pass_over(unpaired: Sequence[Path]) -> None:
    if unpaired:
        logging.getLogger(__name__).warning(
            "Left out, as a case needs both a CT and labels: %s",
            ", ".join(path.name for path in unpaired),
        )


def _verse_subject(name: str) -> str:
    match = re.match(r"sub-([^_]+)|((?:verse|gl)\d+)", name, re.IGNORECASE)
    return (match[1] or match[2]) if match else name


def _csi(data: Path, files: Sequence[Path]) -> list[Source]:
    images = {
        path.with_name(_stem(path)): path
        for path in files
        if path.name.lower().endswith(_IMAGE_ENDINGS)
    }
    sources, unpaired = [], []
    for labels in (path for path in files if path.suffix.lower() == ".lml"):
        name = _stem(labels)
        if not (scan := images.get(labels.with_name(name))):
            unpaired.append(labels)
            continue
        folders = labels.relative_to(data).parts
        subject = next((part for part in folders if part.lower().startswith("patient")), name)
        sources.append(_source(name, _split_of_folders(data, labels), scan, [labels], subject))
    if sources:
        _pass_over(unpaired)
    return sources
