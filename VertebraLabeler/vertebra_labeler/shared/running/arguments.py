"""What the two commands have in common. It imports nothing heavy."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from vertebra_labeler.errors import UserError

from .work import Work

DEVICES = ("auto", "cpu", "cuda", "mps")


def run_command(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    """Calls the function that the parser's `command` names, and returns the exit status."""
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
        return 130
    return 0


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_scan_options(command: argparse.ArgumentParser, endings: Sequence[str]) -> None:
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
        "--output",
        type=Path,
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


def add_report_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", type=Path, help="a corpus folder")
    command.add_argument(
        "--previews", type=Path, metavar="FOLDER", help="draw each held-out scan's result here"
    )
    command.add_argument(
        "--json", dest="json_file", type=Path, metavar="FILE", help="write the figures here too"
    )


def run_scans(
    work: Work,
    scans: Sequence[Path],
    output: Path,
    series: str | None,
    preview: Path | Literal[True] | None,
    overwrite: bool,
    formats: Sequence[str] | None,
    cluster: str | None,
) -> None:
    """An output that is a folder, or has no ending, makes it a cohort."""
    if not is_cohort(output):
        if len(scans) > 1 or formats or cluster:
            raise UserError("several scans, --formats and --cluster need a folder as the output")
        from .single import run_single

        run_single(work, scans[0], series, output, preview, overwrite)
        return
    from .cohort import run_cohort

    endings = [f".{name}" for name in dict.fromkeys(formats)] if formats else work.endings[:1]
    run_cohort(work, scans, series, output, endings, overwrite, cluster)


def check_report(path: Path | None, data: Path) -> None:
    """A report replaces an earlier one, but never a file of the dataset."""
    if path and path.exists() and path.resolve().is_relative_to(data.resolve()):
        raise UserError(f"{path} exists in the dataset's folder: choose another name")


def is_cohort(output: Path) -> bool:
    return output.is_dir() or not output.suffix
