"""The `vertebra-labeler` command's arguments. Nothing heavy is imported until they are good."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from vertebra_labeler.shared.base.corpus_names import FOLDS
from vertebra_labeler.shared.base.files import CENTRE_ENDINGS, MEASUREMENT_ENDINGS
from vertebra_labeler.shared.running.arguments import (
    add_cache_options,
    add_centres_option,
    add_device_option,
    add_model_option,
    add_recipe_options,
    add_report_options,
    add_scan_options,
    add_train_options,
    new_parser,
    positive,
    run_command,
)

from . import commands

# The keys of the tables in paper/settings.py, which labelling a scan must not have to import.
PRESET_NAMES = ("default", "paper")
EXPERIMENT_NAMES = ("networks", "projections")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command with these arguments, or the process's own, and returns its exit status."""
    parser = new_parser("vertebra-labeler", "Names and measures the vertebrae of CT scans.")
    add = parser.add_subparsers(required=True, metavar="COMMAND").add_parser
    _define_label(add("label", help="find and name the vertebrae of a scan, or of a cohort"))
    _define_measure(add("measure", help="measure the heights, density and curves of the vertebrae"))
    _define_evaluate(add("evaluate", help="score a model on the held-out cases of a corpus"))
    _define_cache(add("cache", help="pack a corpus into one small file that train reads"))
    _define_train(add("train", help="train a model; the same command resumes it"))
    _define_calibrate(add("calibrate", help="fit the decoder to models that it trains in folds"))
    _define_reproduce(
        add("reproduce", help="run the Btrfly paper's experiments; the same command resumes them")
    )
    return run_command(parser, arguments)


def _define_label(label: argparse.ArgumentParser) -> None:
    label.set_defaults(command=commands.label)
    add_scan_options(label, CENTRE_ENDINGS)
    _add_inference_options(label)


def _define_measure(measure: argparse.ArgumentParser) -> None:
    measure.set_defaults(command=commands.measure)
    add_scan_options(measure, MEASUREMENT_ENDINGS)
    add_centres_option(measure, "measure the vertebrae at these centres")
    add_model_option(measure)
    add_device_option(measure)


def _define_evaluate(evaluate: argparse.ArgumentParser) -> None:
    evaluate.set_defaults(command=commands.evaluate)
    add_report_options(evaluate)
    evaluate.add_argument(
        "--cross-validation",
        action="store_true",
        help="pool the folds, whose models are MODEL/fold1 and so on",
    )
    evaluate.add_argument(
        "--stress", action="store_true", help="also score altered copies of the scans"
    )
    evaluate.add_argument("--split", choices=["validation", "test"], default="validation")
    evaluate.add_argument(
        "--analysis",
        action="store_true",
        help="add the paper's sweeps, the localiser's IoU and the t-SNE",
    )
    evaluate.add_argument("--plots", type=Path, metavar="FOLDER", help="draw the analysis here")
    evaluate.add_argument(
        "--predictions",
        type=Path,
        metavar="FOLDER",
        help="score another tool's files, one for each case",
    )
    _add_inference_options(evaluate)


def _define_cache(cache: argparse.ArgumentParser) -> None:
    cache.set_defaults(command=commands.cache)
    add_cache_options(cache)


def _define_train(train: argparse.ArgumentParser) -> None:
    train.set_defaults(command=commands.train)
    add_train_options(train)
    train.add_argument(
        "--network", choices=["localiser", "btrfly", "body", "paper"], help="train only this one"
    )
    train.add_argument("--preset", choices=PRESET_NAMES, default="default")
    train.add_argument(
        "--fold",
        type=int,
        choices=range(1, FOLDS + 1),
        help="hold out this fold in place of the validation split",
    )
    _add_training_options(train)


def _define_calibrate(calibrate: argparse.ArgumentParser) -> None:
    calibrate.set_defaults(command=commands.calibrate)
    calibrate.add_argument("data", type=Path, help="a corpus folder")
    calibrate.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    calibrate.add_argument("--settings", type=Path, metavar="FILE.toml", help="for the folds")
    add_recipe_options(calibrate)
    add_device_option(calibrate)


def _define_reproduce(reproduce: argparse.ArgumentParser) -> None:
    reproduce.set_defaults(command=commands.reproduce)
    reproduce.add_argument("data", type=Path, help="a corpus folder")
    reproduce.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    reproduce.add_argument(
        "--experiments", nargs="+", choices=EXPERIMENT_NAMES, default=EXPERIMENT_NAMES
    )
    reproduce.add_argument(
        "--runs", type=positive, default=3, help="seeds for each network (default: 3)"
    )
    reproduce.add_argument(
        "--localiser",
        type=Path,
        nargs="?",
        const=True,
        metavar="MODEL",
        help="use this model's (default: the shipped one's) in place of training one",
    )
    _add_training_options(reproduce)


def _add_inference_options(command: argparse.ArgumentParser) -> None:
    add_model_option(command)
    command.add_argument(
        "--threshold",
        type=float,
        default=0.0,
        metavar="T",
        help="level maps count as zero below this (default: 0)",
    )
    add_device_option(command)


def _add_training_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--settings", type=Path, metavar="FILE.toml", help="changes to the preset")
    add_recipe_options(command)
    command.add_argument(
        "--cache", type=Path, metavar="FOLDER", help="keep the prepared cases here for later runs"
    )
    command.add_argument(
        "--workers", type=positive, metavar="N", help="processes that draw samples"
    )
    command.add_argument("--tensorboard", action="store_true", help="write logs beside the model")
    add_device_option(command)
