"""The options and the steps that the two commands share. Nothing heavy is imported here."""

import argparse
import atexit
import gc
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import check_output, write_text
from vertebra_labeler.version import __version__

from .terminal import escape_unprintable_letters
from .work import Work

DEVICES = ("auto", "cpu", "cuda", "mps")
_INTERRUPTED_STATUS = 130  # What shells give for Ctrl+C.
_SEED_LIMIT = 2**32  # scikit-learn takes no larger seed.


def new_parser(program: str, purpose: str) -> argparse.ArgumentParser:
    """Returns a parser with --version, to which a program adds its commands."""
    parser = argparse.ArgumentParser(prog=program, description=f"{purpose} Not a medical device.")
    parser.add_argument("--version", action="version", version=__version__)
    return parser


def run_command(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    """Calls the function that the parser's `command` names, and returns the exit status."""
    escape_unprintable_letters()
    options = vars(parser.parse_args(arguments))
    # Huge pages for torch's tensors, and no sweep of its objects at exit, save tenths of a second.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    atexit.register(gc.freeze)
    try:
        options.pop("command")(**options)
    except (UserError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED_STATUS
    return 0


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= _SEED_LIMIT:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a whole number from 0 to {_SEED_LIMIT - 1}"
        )
    return int(text)


def resolved_path(text: str) -> Path:
    """Returns a path that means the same to a cluster's worker, whatever its current folder."""
    return Path(text).resolve()


def add_model_option(*commands: argparse.ArgumentParser) -> None:
    for command in commands:
        command.add_argument(
            "--model",
            type=resolved_path,
            help="a folder that train wrote (default: the shipped model)",
        )


def add_device_option(*commands: argparse.ArgumentParser) -> None:
    for command in commands:
        command.add_argument(
            "--device", choices=DEVICES, default="auto", help="what runs the networks"
        )


def add_cache_options(command: argparse.ArgumentParser) -> None:
    """Adds `data` and `output` to the command that packs a corpus."""
    command.add_argument("data", type=Path, help="a corpus folder")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="CACHE.npz")


def add_train_options(command: argparse.ArgumentParser) -> None:
    """Adds `data`, `output` and `fine_tune`, which is True when it names no model."""
    command.add_argument("data", type=Path, help="a corpus folder, or its cache")
    command.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    command.add_argument(
        "--fine-tune",
        type=Path,
        nargs="?",
        const=True,
        metavar="MODEL",
        help="start from this model (default: the shipped one), and score before and after",
    )


def add_recipe_options(*commands: argparse.ArgumentParser) -> None:
    """Adds `steps`, `width` and `seed`. Each is None unless it is given, and a seed may be 0."""
    for command in commands:
        command.add_argument(
            "--steps", type=positive, help="batches to learn from, for each network"
        )
        command.add_argument("--width", type=positive, help="the networks' base number of channels")
        command.add_argument("--seed", type=seed, help="where the random numbers start")


def take_given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Removes these names from `options`, and returns those that the user gave a value."""
    taken = {name: options.pop(name) for name in names}
    return {name: value for name, value in taken.items() if value is not None}


def add_report_options(command: argparse.ArgumentParser) -> None:
    """Adds `data`, `previews` and `json_file` to the command that scores a model."""
    command.add_argument("data", type=Path, help="a corpus folder")
    command.add_argument(
        "--previews", type=Path, metavar="FOLDER", help="draw each held-out scan's result here"
    )
    command.add_argument(
        "--json", dest="json_file", type=Path, metavar="FILE", help="write the figures here too"
    )


def check_report(path: Path | None, data: Path) -> None:
    """Refuses a report that would replace a file of the dataset. It may replace an earlier one."""
    if path and path.exists() and path.resolve().is_relative_to(data.resolve()):
        raise UserError(f"{path} exists in the dataset's folder: choose another name")


def show_report(text: str, report: object, json_file: Path | None) -> None:
    """Prints a report's text, and writes its figures to `json_file` if there is one."""
    print(text)
    if json_file:
        write_text(json_file, json.dumps(report, indent=2) + "\n")


def say_written(path: Path) -> None:
    """Prints where a command's result is, with its size if it is a file."""
    if path.is_file():
        print(f"Wrote {path}, {path.stat().st_size / 1e6:.1f} MB.")
    else:
        print(f"Wrote {path}.")


def add_scan_options(command: argparse.ArgumentParser, endings: Sequence[str]) -> None:
    """Adds the options that `run_scans` takes. `endings` are the formats, the default first."""
    command.add_argument(
        "scans",
        type=Path,
        nargs="+",
        metavar="SCAN",
        help="a NIfTI, NRRD or MetaImage file or a DICOM folder; for a cohort, also a folder of "
        "them or a CSV list",
    )
    command.add_argument(
        "-o",
        "--output",  # Kept as text, as a Path would drop the slash that marks a folder.
        required=True,
        metavar="OUT",
        help=f"a file that ends in {', '.join(endings)}; or a folder, for a cohort",
    )
    command.add_argument("--series", metavar="N[:PHASE]", help="which series of a DICOM folder")
    command.add_argument(
        "--preview",
        type=Path,
        nargs="?",
        const=True,
        metavar="OUT.png",
        help="also draw the result (default: beside the output)",
    )
    command.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    command.add_argument(
        "--formats",
        nargs="+",
        type=lambda name: name.lower().lstrip("."),
        choices=[ending[1:] for ending in endings],
        help=f"a cohort's files (default: {endings[0][1:]})",
    )
    command.add_argument("--cluster", metavar="ADDRESS", help="run a cohort on this Dask scheduler")


def add_centres_option(command: argparse.ArgumentParser, purpose: str) -> None:
    """Adds `centres`."""
    command.add_argument(
        "--centres",
        type=resolved_path,
        metavar="POINTS",
        help=f"{purpose}, in place of labelling them afresh; for a cohort, the folder of a "
        "labelling cohort",
    )


def check_single_centres(
    centres: Path | None, output: str, endings: Sequence[str], overwrite: bool
) -> None:
    """Refuses centres that cannot be one scan's, or that its output would replace."""
    if centres and centres.is_dir():
        raise UserError("a folder of centres is for a cohort: end the output in a slash")
    if centres:
        check_output(Path(output), endings, overwrite, [centres])


def is_cohort(output: str) -> bool:
    """Whether the output is a folder: one that exists, ends in a slash, or has no ending."""
    return output.endswith(("/", os.sep)) or Path(output).is_dir() or not Path(output).suffix


def run_scans(
    work: Work,
    scans: Sequence[Path],
    output: str,
    series: str | None,
    preview: Path | Literal[True] | None,
    overwrite: bool,
    formats: Sequence[str] | None,
    cluster: str | None,
    **for_cohort: Any,
) -> None:
    """Does `work` on one scan, or on a cohort if the output is a folder.

    `for_cohort` are further arguments of `run_cohort`.
    """
    if is_cohort(output):
        from .cohort.run import run_cohort

        endings = [f".{name}" for name in dict.fromkeys(formats)] if formats else work.endings[:1]
        run_cohort(work, scans, series, Path(output), endings, overwrite, cluster, **for_cohort)
    elif len(scans) > 1 or formats or cluster:
        raise UserError(
            "several scans, --formats and --cluster need a folder as the output: end it in a slash"
        )
    else:
        from .single import run_single

        run_single(work, scans[0], series, Path(output), preview, overwrite)
