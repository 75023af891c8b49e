"""Which scans a model may be scored on: those of subjects that it has never learnt from."""

from collections.abc import Collection, Sequence
from pathlib import Path

from vertebra_labeler.datasets.preparation import true_centres
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.detection.model import SHIPPED_MODEL
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus_names import FOLDS
from vertebra_labeler.shared.base.training_record import seen_subjects


def scans_of_split(sources: Sequence[Source], split: str, only: Collection[str]) -> list[Source]:
    """The sources with a CT that `only` names, or if it is empty, those of the split."""
    if only:
        return [source for source in sources if source.scan and source.case.name in only]
    return [source for source in sources if source.scan and source.case.split == split]


def scans_of_folds(sources: Sequence[Source], models: Path | None) -> dict[Path, list[Source]]:
    """For the folder of each fold's model, the sources with a CT that are in that fold."""
    if models is None:
        raise UserError(
            "--cross-validation needs --model, a folder that holds fold1, fold2 and fold3"
        )
    scans = [source for source in sources if source.scan and source.case.split != "test"]
    return {
        models / f"fold{fold}": [source for source in scans if source.case.fold == fold]
        for fold in range(1, FOLDS + 1)
    }


def without_seen(
    scans: Sequence[Source], model: Path | None, dataset: Sequence[Source]
) -> list[Source]:
    """The scans whose subject has no case in `dataset` that the model has learnt from."""
    subjects = {scan.subject for scan in scans}
    related = {source.case: source for source in dataset if source.subject in subjects}
    seen = seen_subjects(model or SHIPPED_MODEL, related, lambda case: true_centres(related[case]))
    return [scan for scan in scans if scan.subject not in seen]
