"""The cases of a corpus, as bone masking sees them."""

from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.corpus import Case, Entry, read_manifest
from vertebra_labeler.shared.base.corpus_names import (
    BONE_FILE,
    CENTRES_FILE,
    SCAN_FILE,
    VERTEBRAE_FILE,
)
from vertebra_labeler.shared.base.volume import Centres


def list_cases(corpus: Path) -> list[Case]:
    """Every case folder. Those that cases.csv doesn't list are for training."""
    manifest = read_manifest(corpus / "cases.csv")
    cases = []
    for group, required in (("scans", SCAN_FILE), ("limbs", SCAN_FILE), ("shapes", VERTEBRAE_FILE)):
        for folder in sorted(path for path in (corpus / group).glob("[!.]*") if path.is_dir()):
            if not (folder / required).is_file():
                raise UserError(f"case {folder.name} has no {required}")
            entry = manifest.pop(folder.name, Entry())
            cases.append(Case(folder.name, group, entry.split, entry.levels_sure, 0))
    if not any((case.folder(corpus) / BONE_FILE).exists() for case in cases):
        raise UserError(f"{corpus} holds no masks: expected scans/CASE/{SCAN_FILE} and {BONE_FILE}")
    if manifest:
        raise UserError(f"cases.csv lists {next(iter(manifest))}, which has no folder in {corpus}")
    return cases


def centres_of(folder: Path) -> Centres:
    return read_centres(folder / CENTRES_FILE) if (folder / CENTRES_FILE).exists() else {}
