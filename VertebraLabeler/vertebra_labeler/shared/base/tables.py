"""Tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from vertebra_labeler.errors import UserError

from .files import read_text, write_text

# What a cell of a yes-or-no column means. An empty one means yes.
ANSWERS = {
    **dict.fromkeys(("", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}
_SEPARATORS = ",;\t"
_FORMULA_START = re.compile(r"\s*[=+\-@]")


def read_table(path: Path, *headers: Collection[str]) -> list[dict[str, str]]:
    """Returns a CSV file's rows that are not empty, as cells by their columns' names.

    The header is the first row that has all the columns of one of `headers`. Its names are put in
    lower case, with underscores between their words.
    """
    text = read_text(path)
    try:
        readings = [_split(text, separator, headers) for separator in _SEPARATORS]
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file: {error}") from error
    # The right separator is the one that finds the most columns.
    names, rows = max(readings, key=lambda reading: len(reading[0]))
    if not names:
        raise UserError(f"{path} has no header row with the columns {', '.join(headers[0])}")
    for row in rows:
        if any(row[len(names) :]):
            raise UserError(
                f"{path}: the row of {row[0]} has more cells than the header has columns"
            )
    empty = dict.fromkeys(names, "")
    return [empty | dict(zip(names, row, strict=False)) for row in rows if any(row)]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes a CSV file. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (columns, *rows):
        writer.writerow(f"'{cell}" if _is_formula(cell) else cell for cell in row)
    write_text(path, text.getvalue())


def _split(
    text: str, separator: str, headers: Sequence[Collection[str]]
) -> tuple[list[str], list[list[str]]]:
    """Returns the header's names and the rows below it. Both are empty if there is no header."""
    rows = csv.reader(io.StringIO(text), delimiter=separator)
    for row in rows:
        names = ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in row]
        if any(set(header) <= set(names) for header in headers):
            return names, [[cell.strip() for cell in below] for below in rows]
    return [], []


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and bool(_FORMULA_START.match(cell))
