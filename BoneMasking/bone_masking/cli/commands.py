"""What each command does. Each imports only what it needs, as start-up is much of a run's time."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import check_output, write_text
from vertebra_labeler.shared.running.arguments import check_report, is_cohort, run_scans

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
    work = MaskWork(
        model and model.absolute(),
        device,
        vertebrae or bool(centres),
        tuple(sorted(set(stages))),
        centres,
    )
    run_scans(work, **options)


def evaluate(plots: Path | None, json_file: Path | None, **options: Any) -> None:
    check_report(json_file, options["data"])
    from bone_masking.evaluation.report import format_report
    from bone_masking.evaluation.run import evaluate_corpus

    report = evaluate_corpus(plots=plots, **options)
    print(format_report(report))
    if json_file:
        write_text(json_file, json.dumps(report, indent=2) + "\n")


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
    from bone_masking.training.run import load_examples

    check_output(output, (".npz",), overwrite=True)
    examples = load_examples(data, review, teacher, device)
    if previews:
        for example in examples:
            save_review_picture(previews, example)
    write_cache(output, examples)
    print(f"Wrote {output}, {output.stat().st_size / 1e6:.1f} MB.")


def train(
    data: Path,
    output: Path,
    parts: Sequence[str],
    fine_tune: Path | Literal[True] | None,
    hold_out: Sequence[str],
    review: Path | None,
    teacher: Path | None,
    device: str,
    **changes: Any,
) -> None:
    from bone_masking.classification.decision import SHIPPED_MODEL
    from bone_masking.training import run

    start = SHIPPED_MODEL if fine_tune is True else fine_tune
    given = {name: value for name, value in changes.items() if value is not None}
    if start and "width" in given:
        raise UserError("--width cannot change a model that is being fine-tuned")
    examples = run.load_examples(data, review, teacher, device)
    run.train(examples, output, parts, given, start, hold_out, device)
    print(f"Wrote {output}.")
