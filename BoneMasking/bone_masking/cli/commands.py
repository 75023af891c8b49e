"""What each command does. Each imports only what it needs, as start-up is much of a run's time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from bone_masking.training.recipes import Recipe
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import check_output
from vertebra_labeler.shared.running.arguments import (
    check_report,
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
    stages: Sequence[str],
    centres: Path | None,
    **options: Any,
) -> None:
    if centres and is_cohort(options["output"]):
        raise UserError("--centres belongs to one scan, so the output must be a file")
    work = MaskWork(model, device, vertebrae or bool(centres), tuple(sorted(set(stages))), centres)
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
