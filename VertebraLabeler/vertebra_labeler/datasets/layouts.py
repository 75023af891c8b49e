"""The layouts of public datasets and the project's own, told apart by what a folder holds."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import Case, Entry, list_cases, read_manifest
from vertebra_labeler.shared.base.corpus_names import CENTRES_FILE, FOLDS, SCAN_FILE
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.tables import read_table

_IMAGE_ENDINGS = (".nii.gz", ".nii")
_VALIDATION_ONE_IN = 10


@dataclass(frozen=True)
class Source:
    """Where a case is. `labels` is a file of centres, a mask, or a mask for each level."""

    case: Case
    scan: Path | None
    labels: tuple[Path, ...]
    subject: str

    def files(self) -> list[Path]:
        return [path for path in (self.scan, *self.labels) if path]


def list_sources(data: Path) -> list[Source]:
    if not data.is_dir():
        raise UserError(f"{data} is not a folder")
    if (data / "scans").is_dir() and any((data / "scans").glob(f"*/{SCAN_FILE}")):
        manifest = read_manifest(data / "cases.csv")
        return [_own(data, case, manifest.get(case.name, Entry())) for case in list_cases(data)]
    files = sorted(p for p in data.rglob("[!.]*") if p.is_file() and "__MACOSX" not in p.parts)
    sources = _total_segmentator(data) or _verse(data, files) or _csi(data, files)
    if not sources:
        raise UserError(
            f"{data} holds no cases: expected scans/CASE/{SCAN_FILE} and {CENTRES_FILE}, or the "
            "layout of VerSe, CSI 2014 or TotalSegmentator"
        )
    return _split_by_subject(data, sources)


def _own(data: Path, case: Case, entry: Entry) -> Source:
    folder = case.folder(data)
    names = {"scans": [CENTRES_FILE], "limbs": [], "shapes": ["vertebrae.nii.gz"]}[case.group]
    scan = None if case.group == "shapes" else folder / SCAN_FILE
    return Source(case, scan, tuple(folder / name for name in names), entry.subject or case.name)


def _source(name: str, split: str, scan: Path, labels: Sequence[Path], subject: str) -> Source:
    return Source(Case(name, "scans", split, True, 0), scan, tuple(labels), subject)


def _split_named_in(text: str) -> str:
    """Empty if it names none."""
    match = re.search(r"(?<![a-z])(val|test|train)(id|idation|ing)?(?![a-z])", text.lower())
    return {"val": "validation"}.get(match[1], match[1]) if match else ""


def _split_of_folders(data: Path, path: Path) -> str:
    return next(filter(None, map(_split_named_in, reversed(path.relative_to(data).parts[:-1]))), "")


def _stem(path: Path) -> str:
    return re.sub(r"(\.nii(\.gz)?|\.json|\.lml)$", "", path.name, flags=re.IGNORECASE)


def _total_segmentator(data: Path) -> list[Source]:
    folders = sorted(path.parent for path in data.glob("[!.]*/segmentations"))
    meta = (
        read_table(data / "meta.csv", ("image_id", "split"))
        if folders and (data / "meta.csv").exists()
        else []
    )
    splits = {row["image_id"]: _split_named_in(row["split"]) for row in meta}
    sources = []
    for folder in folders:
        if not (folder / SCAN_FILE).is_file():
            raise UserError(f"case {folder.name} has no {SCAN_FILE}")
        files = {
            _stem(path).lower(): path for path in (folder / "segmentations").glob("*.[nN][iI][iI]*")
        }
        names = [*(f"vertebrae_{level.lower()}" for level in ALL_LEVELS), "sacrum"]
        if not (masks := [files[name] for name in names if name in files]):
            raise UserError(
                f"case {folder.name} has no vertebrae_LEVEL.nii.gz in its segmentations"
            )
        sources.append(
            _source(
                folder.name, splits.get(folder.name, ""), folder / SCAN_FILE, masks, folder.name
            )
        )
    return sources


def _verse(data: Path, files: Sequence[Path]) -> list[Source]:
    """Both the BIDS release and the challenges' files. Centroids come before a mask."""
    kinds = {
        "centres": r"(_seg-[a-z]+_ctd|_iso-ctd|_ctd)\.json",
        "mask": r"(_seg-vert_msk|_seg)\.nii(\.gz)?",
        "scan": r"(_ct)?\.nii(\.gz)?",
    }
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in files:
        for kind, ending in kinds.items():
            if match := re.fullmatch(f"(.+?){ending}", path.name, re.IGNORECASE):
                other = found[match[1]].setdefault(kind, path)
                # The challenges gave each scan's centroids twice, side by side.
                if other != path and (kind != "centres" or other.parent != path.parent):
                    raise UserError(f"{other} and {path} are both of case {match[1]}: rename one")
                break
    if not any(len(parts) > 1 or "centres" in parts for parts in found.values()):
        return []
    sources = []
    for name, parts in found.items():
        if "scan" not in parts or len(parts) == 1:
            raise UserError(
                f"case {name} has no {'centroids or mask' if 'scan' in parts else 'CT'}"
            )
        labels, split = (
            parts.get("centres") or parts["mask"],
            _split_of_folders(data, parts["scan"]),
        )
        sources.append(_source(name, split, parts["scan"], [labels], _verse_subject(name)))
    return sources


def _verse_subject(name: str) -> str:
    match = re.match(r"sub-([^_]+)|((?:verse|gl)\d+)", name, re.IGNORECASE)
    return match[1] or match[2] if match else name


def _csi(data: Path, files: Sequence[Path]) -> list[Source]:
    images = {
        path.with_name(_stem(path)): path
        for path in files
        if path.name.lower().endswith(_IMAGE_ENDINGS)
    }
    sources = []
    for labels in (path for path in files if path.suffix.lower() == ".lml"):
        name = _stem(labels)
        if not (scan := images.get(labels.with_name(name))):
            raise UserError(f"case {name} has no {name}.nii.gz beside its .lml file")
        patients = [
            part for part in labels.relative_to(data).parts if part.lower().startswith("patient")
        ]
        sources.append(
            _source(
                name, _split_of_folders(data, labels), scan, [labels], next(iter(patients), name)
            )
        )
    return sources


def _split_by_subject(data: Path, sources: Sequence[Source]) -> list[Source]:
    """A subject's scans take its most guarded split. A tenth are for validation if none is."""
    manifest = read_manifest(data / "cases.csv")
    names = [source.case.name for source in sources]
    if twice := next((name for name, count in Counter(names).items() if count > 1), None):
        raise UserError(f"{data} has two cases named {twice}")
    if absent := manifest.keys() - set(names):
        raise UserError(f"cases.csv lists {min(absent)}, which is not in {data}")
    splits, order = defaultdict(set), ("test", "validation", "train")
    sources = [
        replace(
            source,
            case=replace(source.case, split=entry.split, levels_sure=entry.levels_sure),
            subject=entry.subject or source.subject,
        )
        if (entry := manifest.get(source.case.name))
        else source
        for source in sources
    ]
    for source in sources:
        splits[source.subject].add(source.case.split or "train")
    chosen = {subject: min(found, key=order.index) for subject, found in splits.items()}
    shuffled = sorted(chosen, key=lambda subject: (zlib.crc32(subject.encode()), subject))
    if "validation" not in chosen.values() and not manifest:
        training = [subject for subject in shuffled if chosen[subject] == "train"]
        chosen |= dict.fromkeys(training[1::_VALIDATION_ONE_IN], "validation")
    folds = {subject: rank % FOLDS + 1 for rank, subject in enumerate(shuffled)}
    return [
        replace(
            source,
            case=replace(source.case, split=chosen[source.subject], fold=folds[source.subject]),
        )
        for source in sources
    ]
