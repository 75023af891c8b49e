"""Splits and folds for a public dataset, such that no subject is in two."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import Case, Entry, read_manifest
from vertebra_labeler.shared.base.corpus_names import FOLDS, MANIFEST_FILE

from .source import Source

_VALIDATION_ONE_IN = 10
_MOST_GUARDED_FIRST = ("test", "validation", "train")


def split_by_subject(data: Path, sources: Sequence[Source]) -> list[Source]:
    """The sources with their final splits and folds. A cases.csv outranks the layout.

    Without it or a validation set, a tenth of the training subjects become one.
    """
    manifest = read_manifest(data / MANIFEST_FILE)
    counts = Counter(source.case.name for source in sources)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise UserError(f"{data} has two cases named {twice[0]}")
    if absent := manifest.keys() - counts.keys():
        raise UserError(f"{MANIFEST_FILE} lists {min(absent)}, which is not in {data}")
    cases = [_as_listed(source.case, manifest.get(source.case.name)) for source in sources]
    splits = _most_guarded_splits(cases)
    shuffled = sorted(splits, key=lambda subject: (zlib.crc32(subject.encode()), subject))
    if "validation" not in splits.values() and not manifest:
        training = [subject for subject in shuffled if splits[subject] == "train"]
        splits |= dict.fromkeys(training[1::_VALIDATION_ONE_IN], "validation")
    folds = {subject: turn % FOLDS + 1 for turn, subject in enumerate(shuffled)}
    return [
        replace(source, case=replace(case, split=splits[case.subject], fold=folds[case.subject]))
        for source, case in zip(sources, cases, strict=True)
    ]


def _as_listed(case: Case, entry: Entry | None) -> Case:
    if entry is None:
        return case
    subject = entry.subject or case.subject
    return replace(case, split=entry.split, levels_sure=entry.levels_sure, subject=subject)


def _most_guarded_splits(cases: Sequence[Case]) -> dict[str, str]:
    """For each subject, the split of its cases that is furthest from training."""
    found = defaultdict(set)
    for case in cases:
        found[case.subject].add(case.split or "train")
    return {
        subject: min(splits, key=_MOST_GUARDED_FIRST.index) for subject, splits in found.items()
    }
