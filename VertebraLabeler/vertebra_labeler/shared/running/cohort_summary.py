"""A cohort's table, and its page of previews."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.tables import write_table

Record = dict[str, Any]

FORMAT_VERSION = 1
TABLE_FILE, PAGE_FILE = "summary.csv", "index.html"
RECORD_FILE, PREVIEW_FILE = "record.json", "preview.jpg"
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


def is_ours(page: Path) -> bool:
    return page.is_file() and b'content="SpineAndBone"' in page.read_bytes()


def read_record(folder: Path) -> Record | None:
    """None for a folder that holds no finished scan."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / RECORD_FILE).read_bytes())
        if record["format"] <= FORMAT_VERSION and record["folder"] == folder.name:
            return record
    return None


def write_summaries(folder: Path, records: Sequence[Record]) -> None:
    done = sorted((r for r in records if r["status"] == "done"), key=lambda r: -r["doubt"])
    failed = [record for record in records if record["status"] != "done"]
    table, page = folder / TABLE_FILE, folder / PAGE_FILE
    # The page has the digest of the table as it was written, which shows if somebody added to it.
    if (
        table.exists()
        and page.exists()
        and (digest := _digest(table)) not in page.read_text("utf-8")
    ):
        table.replace(table.with_stem(f"summary-edited-{digest[:8]}"))
    figures = dict.fromkeys(key for record in done for key in record["figures"])
    columns = ["scan", "status", "folder", "doubt", *figures, "message", "version", "model"]
    rows = [
        [(record | record.get("figures", {})).get(key, "") for key in columns] for record in records
    ]
    write_table(table, columns, rows)
    write_text(page, _page(done, failed) + f"<!-- {_digest(table)} -->\n")


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _page(done: Sequence[Record], failed: Sequence[Record]) -> str:
    parts = [_HEAD, f"<h1>{len(done)} done, {len(failed)} failed or skipped</h1>"]
    parts.append(f'<p>The most doubtful scans come first. <a href="{TABLE_FILE}">Table</a></p><ul>')
    for record in failed:
        scan, message = record["scan"], record["message"]
        parts.append(f"<li>{escape(message if scan in message else f'{scan}: {message}')}</li>")
    parts.append("</ul><main>")
    for record in done:
        picture = f"{quote(record['folder'])}/{PREVIEW_FILE}"
        parts.append(
            f"<figure><figcaption><b>{escape(record['scan'])}</b><br>{escape(record['message'])}"
            f'</figcaption><a href="{picture}"><img loading="lazy" src="{picture}" '
            'alt="Preview of the result"></a></figure>'
        )
    return "\n".join([*parts, "</main></html>\n"])
