"""A command that needs no network, for testing how cohorts are run."""

import csv
import os
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from PIL import Image

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.running.cohort.run import run_cohort
from vertebra_labeler.shared.running.work import Outcome


def checksum(volume):
    return str(zlib.crc32(volume.reoriented().voxels.astype("i2").tobytes()))


@dataclass(frozen=True)
class ChecksumWork:
    """Writes the checksum of each scan's voxels, so that a test can tell whose result it has."""

    model: Path | None = None
    fatal: str = ""  # The checksum of a scan that kills the process.

    endings: ClassVar = (".txt", ".text")
    stem: ClassVar = "sum"

    def load(self):
        return "model"

    def process(self, scan, outputs, with_preview, overwrite=False):
        result = checksum(scan.volume)
        if self.fatal:
            time.sleep(0.05)  # So that a worker's other scans are under way when it dies.
        if result == self.fatal:
            os._exit(9)
        for path in outputs:
            write_text(path, result)
        return Outcome("Summed.", 0, "model", {"sum": result}, Image.new("L", (8, 8)))


def run(output, *sources, work=None, series=None, endings=(".txt",), overwrite=False, cluster=None):
    """Runs a cohort, and returns its table's rows."""
    with suppress(UserError):
        run_cohort(work or ChecksumWork(), sources, series, output, endings, overwrite, cluster)
    return rows_of(output)


def rows_of(output):
    with (output / "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def statuses(rows):
    return [(row["scan"], row["status"]) for row in rows]


def result_files(output):
    """Each file in the scans' folders, with its bytes and the time at which it was written."""
    return {
        path.relative_to(output).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in output.glob("[!.]*/*")
    }
