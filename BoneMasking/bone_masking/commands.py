"""What each command does. Each imports only what it needs, as start-up is much of a run's time."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from vertebra_labeler.command_line import PICTURE_ENDINGS, check_output, native_messages_hidden
from vertebra_labeler.errors import UserError
from vertebra_labeler.files import replacing


def mask(
    scan: Path,
    output: Path,
    vertebrae: bool,
    centres: Path | None,
    stages: Sequence[str],
    preview: Path | Literal[True] | None,
    overwrite: bool,
    model: Path | None,
    device: str,
) -> None:
    from vertebra_labeler.markups import read_centres, read_doubtful
    from vertebra_labeler.reading import read_stored_scan

    from .mask_files import ENDINGS, write_mask

    if output.exists() and scan.exists() and output.samefile(scan):
        raise UserError(f"{output} is the scan itself: choose another name")
    check_output(output, ENDINGS, overwrite)
    if preview is True:
        ending = next(ending for ending in ENDINGS if output.name.lower().endswith(ending))
        preview = output.with_name(output.name[: -len(ending)] + ".png")
    if preview:
        check_output(preview, PICTURE_ENDINGS, overwrite)
    points, doubtful = (read_centres(centres), read_doubtful(centres)) if centres else (None, set())

    with native_messages_hidden(), ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_stored_scan, scan)  # Reads while torch loads.
        from .masker import Masker

        masker = Masker(model, device)
        volume = reading.result()
    result = masker.mask(volume, vertebrae or bool(centres), points, doubtful, stages)
    with ExitStack() as outputs:
        if preview:
            from .preview import draw_preview

            draw_preview(volume, result).save(outputs.enter_context(replacing(preview)))
        write_mask(output, result)
    print(result.summary())


def evaluate(plots: Path | None, json_file: Path | None, **options: Any) -> None:
    from .evaluation.report import format_report
    from .evaluation.run import evaluate_corpus

    report = evaluate_corpus(plots=plots, **options)
    print(format_report(report))
    if json_file:
        with replacing(json_file) as scratch:
            scratch.write_text(json.dumps(report, indent=2) + "\n")


def cache(
    data: Path,
    output: Path,
    previews: Path | None,
    review: Path | None,
    teacher: Path | None,
    device: str,
) -> None:
    from .training.examples import write_cache
    from .training.review_pictures import save_review_picture
    from .training.run import load_examples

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
    from .decision import SHIPPED_MODEL
    from .training import run

    start = SHIPPED_MODEL if fine_tune is True else fine_tune
    given = {name: value for name, value in changes.items() if value is not None}
    if start and "width" in given:
        raise UserError("--width cannot change a model that is being fine-tuned")
    examples = run.load_examples(data, review, teacher, device)
    run.train(examples, output, parts, given, start, hold_out, device)
    print(f"Wrote {output}.")
