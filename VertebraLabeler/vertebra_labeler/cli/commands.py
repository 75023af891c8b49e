"""What each command does. Each imports only what it needs, as start-up is most of a run's time."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import check_output
from vertebra_labeler.shared.running.arguments import (
    check_report,
    check_single_centres,
    is_cohort,
    run_scans,
    say_written,
    show_report,
    take_given,
)

from .label_work import LabelWork
from .measure_work import MeasureWork

if TYPE_CHECKING:
    from vertebra_labeler.shared.fitting.settings import Recipe


def label(model: Path | None, device: str, threshold: float, **options: Any) -> None:
    run_scans(LabelWork(model, device, threshold), **options)


def measure(model: Path | None, device: str, centres: Path | None, **options: Any) -> None:
    if is_cohort(options["output"]):
        from vertebra_labeler.shared.running.cohort.centres import CohortCentres

        options["formats"] = ["csv", *(options["formats"] or ())]
        options |= {"centres": CohortCentres.in_folder(centres), "table_key": "level"}
        centres = None
    else:
        check_single_centres(centres, options["output"], MeasureWork.endings, options["overwrite"])
    run_scans(MeasureWork(model, device, centres), **options)


def evaluate(json_file: Path | None, plots: Path | None, analysis: bool, **options: Any) -> None:
    check_report(json_file, options["data"])
    from vertebra_labeler.evaluation.report import format_report
    from vertebra_labeler.evaluation.run import evaluate_corpus

    from .models import load_labeller

    if plots:
        require_extra("training", "--plots", "matplotlib")
        analysis = analysis or not options["predictions"]  # Another tool's files allow none.
    report = evaluate_corpus(analysis=analysis, load=load_labeller, **options)
    show_report(format_report(report), report, json_file)
    if plots:
        from vertebra_labeler.evaluation.plots import plot_reports

        plot_reports(plots, {"predictions" if options["predictions"] else "model": report})


def cache(data: Path, output: Path) -> None:
    from vertebra_labeler.datasets.examples import write_cache
    from vertebra_labeler.datasets.store import load_examples, opened_store

    check_output(output, (".npz",), overwrite=True)
    with opened_store(None) as store:
        handles = load_examples(data, store)
        write_cache(output, (replace(handle.load(), case=handle.case) for handle in handles))
    say_written(output)


def train(
    data: Path,
    output: Path,
    preset: str,
    network: str | None,
    fine_tune: Path | Literal[True] | None,
    fold: int | None,
    **options: Any,
) -> None:
    from vertebra_labeler.paper.settings import PRESETS
    from vertebra_labeler.training.recipes import FINE_TUNING

    if fine_tune and (fold or options["width"] or preset != "default"):
        raise UserError("--fine-tune cannot go with --fold, --width or --preset")
    recipe = _take_recipe(FINE_TUNING if fine_tune else PRESETS[preset], options)
    if network and network not in recipe:
        raise UserError(f"the {preset} preset has the networks {' and '.join(recipe)}")
    recipe = {network: recipe[network]} if network else recipe
    from vertebra_labeler.paper.trainables import ALL_TRAINABLES

    options["trainables"] = ALL_TRAINABLES
    if fine_tune:
        from vertebra_labeler.training import fine_tuning

        from .models import load_labeller

        start = _model_folder(fine_tune)
        print(fine_tuning.fine_tune(data, output, recipe, start, load=load_labeller, **options))
    else:
        from vertebra_labeler.training import run

        run.train(data, output, recipe, fold, **options)
    say_written(output)


def calibrate(data: Path, output: Path, device: str, **options: Any) -> None:
    from vertebra_labeler.training import calibration
    from vertebra_labeler.training.recipes import CALIBRATION

    print(calibration.calibrate(data, output, _take_recipe(CALIBRATION, options), device))
    say_written(output / calibration.WEIGHTS_FILE)


def reproduce(localiser: Path | Literal[True] | None, **options: Any) -> None:
    from vertebra_labeler.paper.settings import PRESETS

    recipe = _take_recipe(PRESETS["paper"], options)
    from vertebra_labeler.paper import experiments

    folder = _model_folder(localiser) if localiser else None
    print(experiments.reproduce(recipe=recipe, localiser=folder, **options))


def _model_folder(choice: Path | Literal[True]) -> Path:
    """The folder that an option names, or the shipped model if it was given without one."""
    from vertebra_labeler.detection.model import SHIPPED_MODEL

    return SHIPPED_MODEL if choice is True else choice


def _take_recipe(base: Recipe, options: dict[str, Any]) -> Recipe:
    """`base` as changed by the settings file and then the options, which leave `options`."""
    from vertebra_labeler.shared.fitting.settings import changed, read_recipe

    path = options.pop("settings")
    recipe = read_recipe(path, base) if path else base
    given = take_given(options, "steps", "width", "seed")
    return {name: changed(settings, given) for name, settings in recipe.items()}
