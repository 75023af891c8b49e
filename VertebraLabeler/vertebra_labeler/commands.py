"""What each command does. Each imports only what it needs, as start-up is most of a run's time."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Literal

from .command_line import PICTURE_ENDINGS, check_output, native_messages_hidden
from .files import replacing
from .training.settings import DEFAULT_SETTINGS


def label(
    scan: Path,
    output: Path,
    preview: Path | Literal[True] | None,
    overwrite: bool,
    model: Path | None,
    threshold: float,
    device: str,
) -> None:
    from .markups import ENDING, write_markups
    from .reading import read_scan

    if preview is True:
        preview = output.with_name(output.name[: -len(ENDING)] + ".png")
    check_output(output, (ENDING,), overwrite)
    if preview:
        check_output(preview, PICTURE_ENDINGS, overwrite)

    with native_messages_hidden(), ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_scan, scan)  # Reads while torch loads.
        from .labeller import Labeller

        labeller = Labeller(model, device)
        volume = reading.result()
    labelling = labeller.label(volume, threshold)
    with ExitStack() as outputs:
        if preview:
            from .preview import draw_preview

            draw_preview(volume, labelling).save(outputs.enter_context(replacing(preview)))
        write_markups(output, labelling)
    print(labelling.summary())


def evaluate(
    data: Path,
    model: Path | None,
    cross_validation: bool,
    stress: bool,
    previews: Path | None,
    json_file: Path | None,
    threshold: float,
    device: str,
) -> None:
    from .evaluation.report import format_report
    from .evaluation.run import evaluate_corpus

    report = evaluate_corpus(data, model, cross_validation, stress, previews, threshold, device)
    print(format_report(report))
    if json_file:
        with replacing(json_file) as scratch:
            scratch.write_text(json.dumps(report, indent=2) + "\n")


def cache(data: Path, output: Path) -> None:
    from .training.cache import write_cache
    from .training.tasks import load_examples

    check_output(output, (".npz",), overwrite=True)
    write_cache(output, load_examples(data))
    print(f"Wrote {output}, {output.stat().st_size / 1e6:.1f} MB.")


def train(
    data: Path,
    output: Path,
    network: str | None,
    fold: int | None,
    device: str,
    **changes: int | None,
) -> None:
    from .training import tasks

    given = {name: value for name, value in changes.items() if value is not None}
    settings = {
        name: replace(default, **given)
        for name, default in DEFAULT_SETTINGS.items()
        if network in (None, name)
    }
    tasks.train(data, output, settings, fold, device)
    print(f"Wrote {output}.")
