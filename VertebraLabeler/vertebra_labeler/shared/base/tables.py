"""Tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from vertebra_labeler.errors import UserError

from .files import read_text, write_text

ANSWERS = dict.fromkeys(("", "yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)


def read_table(path: Path, *headers: Collection[str]) -> list[dict[str, str]]:
    """The rows below the first that has all the columns of one of `headers`, without empty ones.

    Column names are put in lower case, with underscores between their words.
    """
    text, readings = read_text(path), []
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=separator)
        try:
            for row in rows:
                names = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in row]
                if any(set(header) <= set(names) for header in headers):
                    readings.append((names, [[cell.strip() for cell in row] for row in rows]))
                    break
        except csv.Error as error:
            raise UserError(f"{path} is not a CSV file: {error}") from error
    if not readings:
        raise UserError(f"{path} has no header row with the columns {', '.join(headers[0])}")
    names, cells = max(readings, key=lambda reading: len(reading[0]))
    if long := next((row for row in cells if any(row[len(names) :])), None):
        raise UserError(f"{path}: the row of {long[0]} has more cells than the header has columns")
    return [
        dict.fromkeys(names, "") | dict(zip(names, row, strict=False)) for row in cells if any(row)
    ]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    for row in (columns, *rows):
        csv.writer(text).writerow(
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell
            for cell in row
        )
    write_text(path, text.getvalue())
