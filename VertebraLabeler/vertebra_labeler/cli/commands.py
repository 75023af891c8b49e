"""What each command does. Each imports only what it needs, as start-up is most of a run's time."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import check_output, write_text
from vertebra_labeler.shared.fitting.settings import (
    FINE_TUNING,
    PRESETS,
    Recipe,
    changed,
    read_recipe,
)
from vertebra_labeler.shared.running.arguments import check_report, run_scans

from .label_work import LabelWork


def label(model: Path | None, device: str, threshold: float, **options: Any) -> None:
    run_scans(LabelWork(model and model.absolute(), device, threshold), **options)


def evaluate(json_file: Path | None, plots: Path | None, **options: Any) -> None:
    check_report(json_file, options["data"])
    from vertebra_labeler.evaluation.report import format_report
    from vertebra_labeler.evaluation.run import evaluate_corpus

    if plots:
        require_extra("training", "--plots", "matplotlib")
        options["analysis"] |= not options["predictions"]
    report = evaluate_corpus(**options)
    print(format_report(report))
    if json_file:
        write_text(json_file, json.dumps(report, indent=2) + "\n")
    if plots:
        from vertebra_labeler.evaluation.plots import plot_reports

        plot_reports(plots, {"predictions" if options["predictions"] else "model": report})


def cache(data: Path, output: Path) -> None:
    from vertebra_labeler.datasets.examples import write_cache
    from vertebra_labeler.datasets.store import load_examples

    check_output(output, (".npz",), overwrite=True)
    with tempfile.TemporaryDirectory() as folder:
        handles = load_examples(data, Path(folder))
        write_cache(output, (replace(handle.load(), case=handle.case) for handle in handles))
    print(f"Wrote {output}, {output.stat().st_size / 1e6:.1f} MB.")


def train(
    data: Path,
    output: Path,
    preset: str,
    network: str | None,
    fine_tune: Path | Literal[True] | None,
    fold: int | None,
    **options: Any,
) -> None:
    if fine_tune and (fold or options["width"] or preset != "default"):
        raise UserError("--fine-tune cannot go with --fold, --width or --preset")
    recipe = _recipe(FINE_TUNING if fine_tune else PRESETS[preset], options)
    if network and network not in recipe:
        raise UserError(f"the {preset} preset has the networks {' and '.join(recipe)}")
    recipe = {network: recipe[network]} if network else recipe
    if fine_tune:
        from vertebra_labeler.detection.model import SHIPPED_MODEL
        from vertebra_labeler.training import fine_tuning

        start = SHIPPED_MODEL if fine_tune is True else fine_tune
        print(fine_tuning.fine_tune(data, output, recipe, start, **options))
    else:
        from vertebra_labeler.training import run

        run.train(data, output, recipe, fold, **options)
    print(f"Wrote {output}.")


def reproduce(localiser: Path | Literal[True] | None, **options: Any) -> None:
    recipe = _recipe(PRESETS["paper"], options)
    from vertebra_labeler.detection.model import SHIPPED_MODEL
    from vertebra_labeler.paper import experiments

    print(
        experiments.reproduce(
            recipe=recipe, localiser=SHIPPED_MODEL if localiser is True else localiser, **options
        )
    )


def _recipe(base: Recipe, options: dict[str, Any]) -> Recipe:
    """Takes its options out of `options`. Those on the command line outrank the file."""
    path = options.pop("settings")
    given = {name: value for name in ("steps", "width", "seed") if (value := options.pop(name))}
    return {
        name: changed(s, given) for name, s in (read_recipe(path, base) if path else base).items()
    }
