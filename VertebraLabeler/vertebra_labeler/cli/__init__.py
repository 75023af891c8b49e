"""The `vertebra-labeler` command's arguments. Nothing heavy is imported until they are good."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from vertebra_labeler.shared.base.corpus_names import FOLDS
from vertebra_labeler.shared.base.files import CENTRE_ENDINGS
from vertebra_labeler.shared.fitting.settings import EXPERIMENTS, PRESETS
from vertebra_labeler.shared.running.arguments import (
    DEVICES,
    add_report_options,
    add_scan_options,
    positive,
    run_command,
)
from vertebra_labeler.version import __version__

from . import commands


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_parser(), arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vertebra-labeler",
        description="Names the vertebrae of CT scans. Not a medical device.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    add_command = parser.add_subparsers(required=True, metavar="COMMAND").add_parser

    label = add_command("label", help="find and name the vertebrae of a scan, or of a cohort")
    label.set_defaults(command=commands.label)
    add_scan_options(label, CENTRE_ENDINGS)

    evaluate = add_command("evaluate", help="score a model on the held-out cases of a corpus")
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

    cache = add_command("cache", help="pack a corpus into one small file that train reads")
    cache.set_defaults(command=commands.cache)
    cache.add_argument("data", type=Path, help="a corpus folder")
    cache.add_argument("-o", "--output", type=Path, required=True, metavar="CACHE.npz")

    train = add_command("train", help="train a model; the same command resumes it")
    train.set_defaults(command=commands.train)
    train.add_argument("data", type=Path, help="a corpus folder, or its cache")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    train.add_argument(
        "--network", choices=["localiser", "btrfly", "paper"], help="train only this one"
    )
    train.add_argument("--preset", choices=list(PRESETS), default="default")
    train.add_argument(
        "--fine-tune",
        type=Path,
        nargs="?",
        const=True,
        metavar="MODEL",
        help="start from this model (default: the shipped one), and score before and after",
    )
    train.add_argument(
        "--fold",
        type=int,
        choices=range(1, FOLDS + 1),
        help="hold out this fold in place of the validation split",
    )

    reproduce = add_command(
        "reproduce", help="run the Btrfly paper's experiments; the same command resumes them"
    )
    reproduce.set_defaults(command=commands.reproduce)
    reproduce.add_argument("data", type=Path, help="a corpus folder")
    reproduce.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    reproduce.add_argument(
        "--experiments", nargs="+", choices=list(EXPERIMENTS), default=list(EXPERIMENTS)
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

    for command in (train, reproduce):
        command.add_argument(
            "--settings", type=Path, metavar="FILE.toml", help="changes to the preset"
        )
        command.add_argument(
            "--steps", type=positive, help="batches to learn from, for each network"
        )
        command.add_argument("--width", type=positive, help="the networks' base number of channels")
        command.add_argument("--seed", type=positive)
        command.add_argument(
            "--cache",
            type=Path,
            metavar="FOLDER",
            help="keep the prepared cases here for later runs",
        )
        command.add_argument(
            "--workers", type=positive, metavar="N", help="processes that draw samples"
        )
        command.add_argument(
            "--tensorboard", action="store_true", help="write logs beside the model"
        )
    for command in (label, evaluate):
        command.add_argument(
            "--model", type=Path, help="a folder that train wrote (default: the shipped model)"
        )
        command.add_argument(
            "--threshold",
            type=float,
            default=0.0,
            metavar="T",
            help="level maps count as zero below this (default: 0)",
        )
    for command in (label, evaluate, train, reproduce):
        command.add_argument("--device", choices=DEVICES, default="auto")
    return parser
