"""Fine-tuning on a few corrected cases, with a score before and after on cases set aside."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.detection.model import NETWORKS
from vertebra_labeler.errors import UserError
from vertebra_labeler.evaluation.held_out import without_seen
from vertebra_labeler.evaluation.run import Loader, evaluate_corpus
from vertebra_labeler.shared.base.model_files import copy_missing_parts
from vertebra_labeler.shared.fitting.ranks import is_first_process
from vertebra_labeler.shared.fitting.settings import Recipe
from vertebra_labeler.shared.reports.tables import format_table

from .run import train

_ASIDE_ONE_IN = 4
_COLUMNS = {
    "vertebrae": "vertebrae",
    "identified_percent": "identified %",
    "distance_all_mm": "mm",
    "false_points_percent": "false points %",
    "sure_but_wrong_percent": "sure but wrong %",
}


def fine_tune(
    data: Path, model: Path, recipe: Recipe, start: Path, device: str, load: Loader, **options: Any
) -> str:
    """Trains `start` further into `model`, and returns a text that compares the two.

    `options` are those of `train`.
    """
    if model.resolve() == start.resolve():
        raise UserError(f"{model} is the model to start from: choose a new folder")
    aside = cases_to_set_aside(data, start)
    train(data, model, recipe, device=device, start=start, set_aside=aside, **options)
    if not is_first_process():
        return ""
    copy_missing_parts(start, model, *NETWORKS)
    if not aside:
        return "No score before and after: the starting model was trained on all of these cases."
    before, after = (
        evaluate_corpus(data, folder, only=aside, device=device, load=load)["figures"]["all"]
        for folder in (start, model)
    )
    return _comparison(aside, before, after)


def cases_to_set_aside(data: Path, start: Path | None = None) -> list[str]:
    """The names of the validation scans, or without any, of every fourth subject's scans.

    Subjects that the model `start` was trained on cannot score it, so others take their place.
    """
    sources = list_sources(data)
    scans = [s for s in sources if s.case.group == "scans" and s.case.split != "test"]
    unseen = without_seen(scans, start, sources) if start else scans
    if validation := [source.case.name for source in unseen if source.case.split == "validation"]:
        return validation
    subjects = sorted({source.subject for source in scans})
    if len(subjects) < 2:
        raise UserError("fine-tuning needs the cases of two subjects at least, as one is set aside")
    usable = {source.subject for source in unseen}
    aside = usable.intersection(subjects[1::_ASIDE_ONE_IN]) or sorted(usable)[::_ASIDE_ONE_IN]
    return [source.case.name for source in scans if source.subject in aside]


def _comparison(cases: Sequence[str], before: dict[str, Any], after: dict[str, Any]) -> str:
    lines = [
        f"On the cases set aside ({', '.join(cases)}):",
        format_table({"before": before, "after": after}, _COLUMNS),
    ]
    if (after["identified_percent"] or 0) < (before["identified_percent"] or 0):
        lines.append("The new model names fewer of them correctly. Keep using the old one.")
    return "\n".join(lines)
