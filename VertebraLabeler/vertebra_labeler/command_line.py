"""What the two commands have in common. It imports nothing heavy."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .errors import UserError

SCAN_HELP = "a NIfTI, NRRD or MetaImage file, or a DICOM folder"
DEVICES = ("auto", "cpu", "cuda", "mps")
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg")


def run_command(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    """Calls the function that the parser's `command` names, and returns the exit status."""
    options = vars(parser.parse_args(arguments))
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


def add_output_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--preview",
        type=Path,
        nargs="?",
        const=True,
        metavar="OUT.png",
        help="also draw the result (default: beside the output)",
    )
    command.add_argument("--overwrite", action="store_true", help="replace outputs that exist")


def check_output(path: Path, endings: tuple[str, ...], overwrite: bool) -> None:
    if not path.name.lower().endswith(endings):
        raise UserError(f"cannot write {path}: its name must end in {' or '.join(endings)}")
    if path.is_dir():
        raise UserError(f"cannot write {path}: it is a folder")
    if path.exists() and not overwrite:
        raise UserError(
            f"{path} exists and may hold corrections: choose another name, or pass --overwrite"
        )


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """ITK's readers print to the terminal, which would bury the one line that matters."""
    terminal = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
