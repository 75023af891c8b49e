"""The `bone-masking` command's arguments. Nothing heavy is imported until they are good."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from bone_masking.stages import DEFAULT_STAGES, STAGES
from bone_masking.training.recipes import PARTS
from vertebra_labeler.shared.base.files import MASK_ENDINGS
from vertebra_labeler.shared.running.arguments import (
    DEVICES,
    add_report_options,
    add_scan_options,
    positive,
    run_command,
)
from vertebra_labeler.version import __version__

from . import commands

_MODEL_HELP = "a folder that train wrote (default: the shipped model)"


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_parser(), arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bone-masking", description="Masks the skeleton in CT scans. Not a medical device."
    )
    parser.add_argument("--version", action="version", version=__version__)
    add_command = parser.add_subparsers(required=True, metavar="COMMAND").add_parser

    mask = add_command("mask", help="mask all the bone of a scan, or of a cohort")
    mask.set_defaults(command=commands.mask)
    add_scan_options(mask, MASK_ENDINGS)
    mask.add_argument("--vertebrae", action="store_true", help="give each vertebra its own segment")
    mask.add_argument(
        "--centres",
        type=Path,
        metavar="POINTS",
        help="split the vertebrae by these centres, in place of labelling them afresh",
    )
    mask.add_argument(
        "--stages",
        nargs="*",
        choices=STAGES,
        default=DEFAULT_STAGES,
        metavar="STAGE",
        help=f"any of {', '.join(STAGES)} (default: {' '.join(DEFAULT_STAGES) or 'none'})",
    )

    evaluate = add_command("evaluate", help="score a model on the held-out cases of a corpus")
    evaluate.set_defaults(command=commands.evaluate)
    add_report_options(evaluate)
    evaluate.add_argument(
        "--cross-validation",
        action="store_true",
        help="score each model MODEL/CASE on the case that it held out",
    )
    evaluate.add_argument(
        "--compare", action="store_true", help="also train and score the paper's other classifiers"
    )
    evaluate.add_argument(
        "--plots", type=Path, metavar="FOLDER", help="draw ROC curves and feature weights here"
    )

    cache = add_command("cache", help="pack a corpus into one file that train reads")
    cache.set_defaults(command=commands.cache)
    cache.add_argument("data", type=Path, help="a corpus folder")
    cache.add_argument("-o", "--output", type=Path, required=True, metavar="CACHE.npz")
    cache.add_argument(
        "--previews", type=Path, metavar="FOLDER", help="draw each case's mask here, to review it"
    )

    train = add_command("train", help="train a model; the same command resumes it")
    train.set_defaults(command=commands.train)
    train.add_argument("data", type=Path, help="a corpus folder, or its cache")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    train.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="train only these")
    train.add_argument(
        "--fine-tune",
        type=Path,
        nargs="?",
        const=True,
        metavar="MODEL",
        help="start from this model (default: the shipped one)",
    )
    train.add_argument(
        "--hold-out", nargs="+", default=(), metavar="CASE", help="also leave these cases out"
    )
    train.add_argument("--steps", type=positive, help="batches to learn from, for each network")
    train.add_argument("--width", type=positive, help="the networks' base number of channels")
    train.add_argument("--learning-rate", type=float, metavar="RATE")
    train.add_argument("--seed", type=positive)

    for command in (mask, evaluate):
        command.add_argument("--model", type=Path, help=_MODEL_HELP)
    for command in (cache, train, evaluate):
        command.add_argument(
            "--review", type=Path, metavar="FILE", help="corrections to the training masks"
        )
    for command in (cache, train):
        command.add_argument(
            "--teacher",
            type=Path,
            metavar="MODEL",
            help="let this model label the scans without a mask that the review lists",
        )
    for command in (mask, evaluate, cache, train):
        command.add_argument("--device", choices=DEVICES, default="auto")
    return parser
