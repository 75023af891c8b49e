"""The `vertebra-labeler` command's arguments. Nothing heavy is imported until they are good."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from . import __version__, commands
from .command_line import DEVICES, SCAN_HELP, add_output_options, positive, run_command
from .training.settings import DEFAULT_SETTINGS, FOLDS


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_parser(), arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vertebra-labeler",
        description="Names the vertebrae of CT scans. Not a medical device.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    add_command = parser.add_subparsers(required=True, metavar="COMMAND").add_parser

    label = add_command("label", help="find and name the vertebrae of one scan")
    label.set_defaults(command=commands.label)
    label.add_argument("scan", type=Path, help=SCAN_HELP)
    label.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.mrk.json")
    add_output_options(label)

    evaluate = add_command("evaluate", help="score a model on the held-out cases of a corpus")
    evaluate.set_defaults(command=commands.evaluate)
    evaluate.add_argument("data", type=Path, help="a corpus folder")
    evaluate.add_argument(
        "--cross-validation",
        action="store_true",
        help="pool the folds, whose models are MODEL/fold1 and so on",
    )
    evaluate.add_argument(
        "--stress", action="store_true", help="also score altered copies of the scans"
    )
    evaluate.add_argument(
        "--previews", type=Path, metavar="FOLDER", help="draw each scan's labels here"
    )
    evaluate.add_argument(
        "--json", dest="json_file", type=Path, metavar="FILE", help="write the figures here too"
    )

    cache = add_command("cache", help="pack a corpus into one small file that train reads")
    cache.set_defaults(command=commands.cache)
    cache.add_argument("data", type=Path, help="a corpus folder")
    cache.add_argument("-o", "--output", type=Path, required=True, metavar="CACHE.npz")

    train = add_command("train", help="train a model; the same command resumes it")
    train.set_defaults(command=commands.train)
    train.add_argument("data", type=Path, help="a corpus folder, or its cache")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    train.add_argument("--network", choices=list(DEFAULT_SETTINGS), help="train only this one")
    train.add_argument("--steps", type=positive, help="batches to learn from, for each network")
    train.add_argument("--width", type=positive, help="the networks' base number of channels")
    train.add_argument("--seed", type=positive)
    train.add_argument(
        "--fold",
        type=int,
        choices=range(1, FOLDS + 1),
        help="hold out this fold in place of the validation split",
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
    for command in (label, evaluate, train):
        command.add_argument("--device", choices=DEVICES, default="auto")
    return parser
