"""Which cases to score, and with which model."""

from collections.abc import Collection
from pathlib import Path

from bone_masking.masker import Masker
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import Case, centres_of, list_cases
from vertebra_labeler.shared.base.training_record import seen_subjects


def held_out_cases(
    data: Path, model: Path | None, cross_validation: bool, names: Collection[str], device: str
) -> list[tuple[Case, Masker]]:
    """The named cases or the validation split, each with a model that never learnt from it."""
    every = list_cases(data)
    cases = [case for case in every if case.group != "shapes"]
    if unknown := set(names) - {case.name for case in cases}:
        raise UserError(f"{data} has no scan named {min(unknown)}")
    chosen = [case for case in cases if case.name in names] or cases
    if not cross_validation:
        masker = Masker(model, device)
        jobs = [(case, masker) for case in chosen if names or case.split == "validation"]
        if not jobs:
            raise UserError(f"{data} has no validation case: name some in cases.csv")
    elif model is None:
        raise UserError(
            "--cross-validation needs --model, a folder that holds a model for each case"
        )
    else:
        jobs = [(c, Masker(model / c.name, device)) for c in chosen if (model / c.name).is_dir()]
        if not jobs:
            raise UserError(f"{model} has no folder named after a case")
    for case, masker in jobs:
        related = [other for other in every if other.subject == case.subject]
        if seen_subjects(masker.folder, related, lambda other: centres_of(other.folder(data))):
            raise UserError(f"the model in {masker.folder} was trained on {case.name}")
    return jobs
