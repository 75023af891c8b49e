"""Fine-tuning on a few corrected cases, with a score before and after on cases set aside."""

from pathlib import Path
from typing import Any

from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.errors import UserError
from vertebra_labeler.evaluation.run import evaluate_corpus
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


def cases_to_set_aside(data: Path) -> list[str]:
    """The validation split, or without one, the cases of every fourth subject."""
    sources = [s for s in list_sources(data) if s.case.group == "scans" and s.case.split != "test"]
    if named := [source.case.name for source in sources if source.case.split == "validation"]:
        return named
    subjects = sorted({source.subject for source in sources})
    if len(subjects) < 2:
        raise UserError("fine-tuning needs the cases of two subjects at least, as one is set aside")
    return [s.case.name for s in sources if s.subject in subjects[1::_ASIDE_ONE_IN]]


def fine_tune(
    data: Path, model: Path, recipe: Recipe, start: Path, device: str, **options: Any
) -> str:
    """Returns the comparison."""
    if model.resolve() == start.resolve():
        raise UserError(f"{model} is the model to start from: choose a new folder")
    aside = cases_to_set_aside(data)
    train(data, model, recipe, device=device, start=start, set_aside=aside, **options)
    if not is_first_process():
        return ""
    for path in (*start.glob("*.safetensors"), *start.glob("*.json")):
        if not (model / path.name).exists():
            (model / path.name).write_bytes(path.read_bytes())
    rows = {
        title: evaluate_corpus(data, folder, only=aside, device=device)["figures"]["all"]
        for title, folder in (("before", start), ("after", model))
    }
    worse = (rows["after"]["identified_percent"] or 0) < (rows["before"]["identified_percent"] or 0)
    return (
        f"On the cases set aside ({', '.join(aside)}):\n{format_table(rows, _COLUMNS)}"
        + "\nThe new model names fewer of them correctly. Keep using the old one." * worse
    )
