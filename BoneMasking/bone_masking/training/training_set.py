"""The examples that a corpus folder or its cache gives, with any teacher."""

import functools
from collections.abc import Collection
from pathlib import Path

from bone_masking.classification.decision import folder_with
from bone_masking.nets.networks import NETWORKS
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import list_cases
from vertebra_labeler.shared.base.corpus_names import BONE_FILE, SCAN_FILE
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .examples import Example, read_cache
from .review import read_review


class TrainingSet:
    """Cases with masks are prepared once. Those that `review` lists, once for each teacher."""

    def __init__(self, data: Path, review: Path | None = None):
        if review and not data.is_dir():
            raise UserError("a cache is already labelled: give --review and --teacher to cache")
        self._data, self._corrections = data, read_review(review) if review else {}
        self.is_reviewed = review is not None
        self._cases = list_cases(data) if data.is_dir() else []
        if data.is_dir() and not any((c.folder(data) / BONE_FILE).exists() for c in self._cases):
            raise UserError(
                f"{data} holds no masks: expected scans/CASE/{SCAN_FILE} and {BONE_FILE}"
            )
        if unknown := self._corrections.keys() - {case.name for case in self._cases}:
            raise UserError(f"{review} lists {min(unknown)}, which has no folder in {data}")

    def with_their_subjects(self, names: Collection[str]) -> set[str]:
        """The names of these cases, and of all others of the same subjects."""
        reviewed = [case for case in self._cases if case.name in self._corrections]
        cases = [*(example.case for example in self.masked), *reviewed]
        if unknown := set(names) - {case.name for case in cases}:
            raise UserError(f"cannot hold out {min(unknown)}: no case with a mask has that name")
        subjects = {case.subject for case in cases if case.name in names}
        return {case.name for case in cases if case.subject in subjects}

    def examples(self, teacher: Path | None = None, device: str = "auto") -> list[Example]:
        if teacher and not self.is_reviewed:
            raise UserError("--teacher needs --review, which lists the scans that it may label")
        return (
            [*self.masked, *self._model_labelled(teacher, device)]
            if self.is_reviewed
            else self.masked
        )

    @functools.cached_property
    def masked(self) -> list[Example]:
        """The examples that need no teacher."""
        if not self._data.is_dir():
            return read_cache(self._data)
        # Imported here, as it needs SimpleITK, which training from a cache does without.
        from .preparation import from_masks, has_masks

        cases = [case for case in self._cases if has_masks(self._data, case)]
        progress, examples = ProgressBar("preparing", len(cases)), []
        for case in cases:
            examples.append(from_masks(self._data, case, self._corrections.get(case.name, ())))
            progress.advance(case.name)
        return examples

    def _model_labelled(self, teacher: Path | None, device: str) -> list[Example]:
        from .preparation import Teacher, has_masks, model_labelled

        networks = None
        if teacher:
            folders = teacher, folder_with("naming", teacher), folder_with("vertebra", teacher)
            networks = Teacher(
                *(
                    LoadedNetworks(folder, NETWORKS, device, True)[name]
                    for name, folder in zip(Teacher._fields, folders, strict=True)
                )
            )
        cases = [
            case
            for case in self._cases
            if case.name in self._corrections and not has_masks(self._data, case)
        ]
        progress, examples = ProgressBar("labelling", len(cases)), []
        for case in cases:
            if example := model_labelled(self._data, case, self._corrections[case.name], networks):
                examples.append(example)
            progress.advance(case.name)
        return examples
