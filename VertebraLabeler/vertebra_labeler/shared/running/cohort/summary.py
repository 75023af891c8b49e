"""A cohort's table, and its page of previews."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.tables import write_table

from .fingerprints import digest_of
from .records import PREVIEW_FILE, Record

TABLE_FILE = "summary.csv"
PAGE_FILE = "index.html"
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="SpineAndBone">
<meta name="viewport" content="width=device-width"><title>SpineAndBone cohort</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 1.5rem; background: #181818; color: #eee }
main { display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: start }
figure { margin: 0; max-width: min-content; min-width: min(24rem, 100%) }
img { display: block; height: 26rem; width: auto; max-width: 90vw; object-fit: contain }
figcaption, li { overflow-wrap: anywhere } figcaption { margin-bottom: .3rem }
a { color: #8cf } li { color: #fb8 }
</style>
"""


def is_our_page(page: Path) -> bool:
    return page.is_file() and b'content="SpineAndBone"' in page.read_bytes()


def with_name(record: Record) -> str:
    """Returns a record's message, with its scan in front unless the message begins with it."""
    if record.message.startswith(f"cannot use {record.scan}:"):
        return record.message
    return f"{_title(record)}: {record.message}"


def write_summaries(folder: Path, records: Sequence[Record], gathered: Path | None = None) -> None:
    """Writes the table and the page, which also links to any `gathered` table in the folder.

    A table that somebody has edited is kept beside them.
    """
    table, page = folder / TABLE_FILE, folder / PAGE_FILE
    if table.exists():
        # The page ends with the digest of the table as it was written.
        digest = digest_of(table)
        if not page.exists() or digest.encode() not in page.read_bytes():
            table.replace(table.with_stem(f"summary-edited-{digest[:8]}"))
    _write_table(table, records)
    tables = [path.name for path in (table, gathered) if path and path.exists()]
    write_text(page, _page(records, tables) + f"<!-- {digest_of(table)} -->\n")


def _write_table(path: Path, records: Sequence[Record]) -> None:
    figures = dict.fromkeys(key for record in records for key in record.figures)
    columns = ["scan", "status", "folder", "doubt", *figures, "message", "version", "model"]
    columns.append("series")
    rows = []
    for record in records:
        cells = vars(record) | record.figures
        if record.status != "done":
            del cells["doubt"]
        rows.append([cells.get(column, "") for column in columns])
    write_table(path, columns, rows)


def _page(records: Sequence[Record], tables: Sequence[str]) -> str:
    done = [record for record in records if record.status == "done"]
    others = [record for record in records if record.status != "done"]
    parts = [_HEAD, f"<h1>{len(done)} done, {len(others)} failed or skipped</h1>"]
    links = ", ".join(f'<a href="{quote(name)}">{escape(name)}</a>' for name in tables)
    parts.append(f"<p>The most doubtful scans come first. Tables: {links}</p><ul>")
    parts += [f"<li>{escape(with_name(record))}</li>" for record in others]
    parts.append("</ul><main>")
    for record in sorted(done, key=lambda record: -record.doubt):
        picture = f"{quote(record.folder)}/{PREVIEW_FILE}"
        parts.append(
            f"<figure><figcaption><b>{escape(_title(record))}</b> (doubt {record.doubt:.2f})<br>"
            f"{escape(record.message)}"
            f'</figcaption><a href="{picture}"><img loading="lazy" src="{picture}" '
            'alt="Preview of the result"></a></figure>'
        )
    return "\n".join([*parts, "</main></html>\n"])


def _title(record: Record) -> str:
    return f"{record.scan}, series {record.series}" if record.series else record.scan
