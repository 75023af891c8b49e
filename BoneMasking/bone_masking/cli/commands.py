"""What each command does. Each imports only what it needs, as start-up is much of a run's time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from bone_masking.training.recipes import Recipe
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import MASK_ENDINGS, SURFACE_ENDING, check_output, ending_of
from vertebra_labeler.shared.running.arguments import (
    check_report,
    check_single_centres,
    is_cohort,
    run_scans,
    say_written,
    show_report,
    take_given,
)

from .mask_work import MaskWork


def mask(
    model: Path | None,
    device: str,
    vertebrae: bool,
    bones: bool,
    stages: Sequence[str],
    centres: Path | None,
    **options: Any,
) -> None:
    vertebrae = vertebrae or bones or bool(centres)
    work = MaskWork(model, device, vertebrae, tuple(sorted(set(stages))), centres, bones)
    formats = options["formats"] or [MASK_ENDINGS[0][1:]]
    if "stl" in formats or ending_of(Path(options["output"]), (SURFACE_ENDING,)):
        from bone_masking.mask_files import require_vtk

        require_vtk()
    if is_cohort(options["output"]):
        from vertebra_labeler.shared.running.cohort.centres import CohortCentres

        work = replace(work, centres=None, surface_for_each_bone=True)
        options["formats"] = [*formats, "csv"] if bones else formats
        options["centres"] = CohortCentres.in_folder(centres) if vertebrae else None
        options["table_key"] = "bone"
    else:
        check_single_centres(centres, options["output"], MASK_ENDINGS, options["overwrite"])
    run_scans(work, **options)


def evaluate(json_file: Path | None, compare: bool, review: Path | None, **options: Any) -> None:
    check_report(json_file, options["data"])
    if compare or options["plots"]:
        require_extra("training", "--compare" if compare else "--plots", "sklearn", "matplotlib")
    from bone_masking.evaluation.report import format_report
    from bone_masking.evaluation.run import evaluate_corpus

    if compare:
        from bone_masking.paper.comparisons import Comparisons

        options["comparisons"] = Comparisons(options["data"], review)
    report = evaluate_corpus(**options)
    show_report(format_report(report), report, json_file)


def cache(
    data: Path,
    output: Path,
    previews: Path | None,
    review: Path | None,
    teacher: Path | None,
    device: str,
) -> None:
    from bone_masking.training.examples import write_cache
    from bone_masking.training.review_pictures import save_review_picture
    from bone_masking.training.training_set import TrainingSet

    check_output(output, (".npz",), overwrite=True)
    examples = TrainingSet(data, review).examples(teacher, device)
    if previews:
        for example in examples:
            save_review_picture(previews, example)
    write_cache(output, examples)
    say_written(output)


def train(
    data: Path,
    output: Path,
    fine_tune: Path | Literal[True] | None,
    review: Path | None,
    device: str,
    **options: Any,
) -> None:
    changes = take_given(options, "steps", "width", "learning_rate", "seed")
    if fine_tune and ("width" in changes or options["stages"]):
        raise UserError("--width and --stages cannot change a model that is being fine-tuned")
    from bone_masking.classification.decision import SHIPPED_MODEL
    from bone_masking.training import run
    from bone_masking.training.training_set import TrainingSet

    start = SHIPPED_MODEL if fine_tune is True else fine_tune
    cases, recipe = TrainingSet(data, review), Recipe(changes=changes, start=start, **options)
    if start:
        from bone_masking.training import fine_tuning

        print(fine_tuning.fine_tune(cases, output, recipe, device))
    else:
        run.train(cases, output, recipe, device)
    say_written(output)
