"""Fine-tuning on a few corrected masks, with a score before and after on cases set aside."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bone_masking.evaluation.overlap import overlap
from bone_masking.masker import Masker
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.training_record import seen_subjects
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.reports.tables import format_table

from .examples import Example, Tissue
from .recipes import Recipe
from .run import split, train
from .training_set import TrainingSet

_ASIDE_ONE_IN = 4
_COLUMNS = {"dice": "Dice", "precision": "precision", "recall": "recall"}


def fine_tune(cases: TrainingSet, model: Path, recipe: Recipe, device: str) -> str:
    """Trains on from the recipe's `start`, and returns the comparison of the two models."""
    assert recipe.start
    if model.resolve() == recipe.start.resolve():
        raise UserError(f"{model} is the model to start from: choose a new folder")
    aside = _cases_to_score(cases.masked, cases.with_their_subjects(recipe.hold_out), recipe.start)
    names = [example.case.name for example in aside]
    train(cases, model, replace(recipe, hold_out=(*recipe.hold_out, *names)), device)
    if not aside:
        return "The new model has no score: that needs two subjects that the old one never saw."
    rows = {
        "before": _mean_overlap(Masker(recipe.start, device), aside),
        "after": _mean_overlap(Masker(model, device), aside),
    }
    lines = [f"On the cases set aside ({', '.join(names)}):", format_table(rows, _COLUMNS, 4)]
    if rows["after"]["dice"] < rows["before"]["dice"]:
        lines.append("The new model masks them less well. Keep using the old one.")
    return "\n".join(lines)


def _cases_to_score(
    examples: Sequence[Example], hold_out: Collection[str], start: Path
) -> list[Example]:
    """The masked cases that are held out, or without any, those of every fourth subject.

    A subject that `start` has learnt from would flatter it, and is never scored.
    """
    real = [example for example in examples if example.source == "reference"]
    training, held_out = split(real, hold_out)
    centres = {example.case: example.centres for example in real}
    seen = seen_subjects(start, centres, centres.__getitem__)
    if unseen := [example for example in held_out if example.case.subject not in seen]:
        return unseen
    subjects = sorted({example.case.subject for example in training} - seen)[1::_ASIDE_ONE_IN]
    return [example for example in training if example.case.subject in subjects]


def _mean_overlap(masker: Masker, examples: Sequence[Example]) -> dict[str, float]:
    scores = []
    for example in examples:
        assert example.tissues
        found, tissues = masker.mask(decoded(example.scan)).labels.voxels, example.tissues.voxels
        scores.append(overlap((found > 0) & (tissues != Tissue.UNKNOWN), tissues == Tissue.BONE))
    return {key: float(np.mean([score[key] for score in scores])) for key in _COLUMNS}
