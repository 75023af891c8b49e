"""The `bone-masking` command's arguments. Nothing heavy is imported until they are good."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from bone_masking.stages import DEFAULT_STAGES, STAGES
from bone_masking.training.recipes import EXTRA_STAGES, PARTS
from vertebra_labeler.shared.base.files import MASK_ENDINGS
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


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_parser(), arguments)


def _parser() -> argparse.ArgumentParser:
    parser = new_parser("bone-masking", "Masks the skeleton in CT scans.")
    add_command = parser.add_subparsers(required=True, metavar="COMMAND").add_parser

    mask = add_command("mask", help="mask all the bone of a scan, or of a cohort")
    mask.set_defaults(command=commands.mask)
    add_scan_options(mask, MASK_ENDINGS)
    mask.add_argument("--vertebrae", action="store_true", help="give each vertebra its own segment")
    mask.add_argument(
        "--bones", action="store_true", help="give every bone its own segment, ribs by number"
    )
    add_centres_option(mask, "name the vertebrae and ribs by these centres")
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
        "--cases",
        nargs="+",
        default=(),
        metavar="CASE",
        help="score these, which the model must not have seen, in place of the validation split",
    )
    evaluate.add_argument(
        "--steadiness", action="store_true", help="also mask four altered copies of each scan"
    )
    evaluate.add_argument(
        "--compare", action="store_true", help="also train and score the paper's other classifiers"
    )
    evaluate.add_argument(
        "--plots", type=Path, metavar="FOLDER", help="draw ROC curves and feature weights here"
    )

    cache = add_command("cache", help="pack a corpus into one file that train reads")
    cache.set_defaults(command=commands.cache)
    add_cache_options(cache)
    cache.add_argument(
        "--previews", type=Path, metavar="FOLDER", help="draw each case's mask here, to review it"
    )

    train = add_command("train", help="train a model; the same command resumes it")
    train.set_defaults(command=commands.train)
    add_train_options(train)
    train.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="train only these")
    train.add_argument(
        "--rounds",
        type=positive,
        default=1,
        help="train the bone network so many times, each labelling the reviewed scans for the next",
    )
    train.add_argument(
        "--stages", nargs="+", choices=EXTRA_STAGES, default=(), help="also fit these stages"
    )
    train.add_argument(
        "--hold-out", nargs="+", default=(), metavar="CASE", help="also leave these cases out"
    )
    add_recipe_options(train)
    train.add_argument("--learning-rate", type=float, metavar="RATE")

    add_model_option(mask, evaluate)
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
    add_device_option(mask, evaluate, cache, train)
    return parser
