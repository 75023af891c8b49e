"""Gathering the table that each scan has into one for the cohort."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.tables import read_table, write_table

from .cache import CohortCache
from .fingerprints import digest_of
from .records import Record


def gather_tables(path: Path, key: str, records: Sequence[Record], cache: CohortCache) -> list[str]:
    """Joins the scans' tables that have the name of `path`, and a column `key`.

    A gathered table that somebody has edited is kept beside the new one. Returns a sentence for
    each scan's table that cannot be read.
    """
    rows, problems = [], []
    for record in records:
        table = path.parent / record.folder / path.name
        if record.status == "done" and table.is_file():
            scan = {"scan": record.scan, "series": record.series, "folder": record.folder}
            try:
                rows += [scan | _numbers_in(row) for row in read_table(table, (key,))]
            except UserError as error:
                problems.append(f"{path.name} leaves out {record.scan}: {error}")
    if not rows and not cache.gathered:
        return problems
    if path.exists() and (digest := digest_of(path)) != cache.gathered:
        path.replace(path.with_stem(f"{path.stem}-edited-{digest[:8]}"))
    columns = list(dict.fromkeys(column for row in rows for column in row))
    write_table(path, columns, ([row.get(column, "") for column in columns] for row in rows))
    cache.gathered = digest_of(path)
    cache.save()
    return problems


def _numbers_in(row: dict[str, str]) -> dict[str, object]:
    """The row with its negative numbers as numbers, since such text would pass for a formula."""
    cells: dict[str, object] = dict(row)
    for column, cell in row.items():
        if cell.startswith("-"):
            with suppress(ValueError):
                cells[column] = float(cell)
    return cells
