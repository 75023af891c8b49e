"""Many scans in one call. Each gets a folder, which appears whole or not at all."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..command_line import native_messages_hidden
from ..errors import UserError
from ..extras import require_extra
from ..files import check_output, write_text
from ..progress import ProgressBar
from ..reading import Scan
from .finding import Item, find_items
from .summary import (
    PAGE_FILE,
    PREVIEW_FILE,
    RECORD_FILE,
    TABLE_FILE,
    Record,
    is_ours,
    write_summaries,
)
from .work import Work

FORMAT_VERSION = 1
_UNFINISHED = ".unfinished"


@dataclass(frozen=True)
class Job:
    work: Work
    item: Item
    output: Path
    endings: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self.output / self.item.name

    def origin(self) -> dict[str, Any]:
        """All that the results depend on, except the model."""
        options = {k: str(v) for k, v in asdict(self.work).items() if k not in ("model", "device")}  # type: ignore[call-overload]
        return {"command": self.work.stem, "options": options, "bytes": self.item.size()}

    def run(self, read: Callable[[], Scan] | None = None) -> Record:
        """Whatever goes wrong becomes the record, so that the other scans go on."""
        try:
            staging = Path(
                tempfile.mkdtemp(prefix=f"{self.item.name}.", dir=self.output / _UNFINISHED)
            )
            try:
                return self._process((read or self.item.open)(), staging / "results")
            finally:
                shutil.rmtree(staging, ignore_errors=True)
        except (UserError, OSError) as error:
            return self.failure(str(error))
        except Exception as error:
            return self.failure(f"{type(error).__name__}: {error}")

    def failure(self, message: str) -> Record:
        return {"scan": str(self.item.path), "status": "failed", "message": message}

    def earlier(self, model: str) -> Record:
        """The record of a folder that exists. It is a failure if it answers another question."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((self.folder / RECORD_FILE).read_bytes())
            same = record["origin"] == self.origin() and record["model"] == model
            if same and all((self.folder / f"{self.work.stem}{e}").exists() for e in self.endings):
                return record
        return self.failure(
            f"{self.folder.name} is from another model, other options or another state of the "
            "scan, "
            "and may hold corrections: choose another folder, or pass --overwrite"
        )

    def _process(self, scan: Scan, staging: Path) -> Record:
        outputs = [staging / f"{self.work.stem}{ending}" for ending in self.endings]
        outcome = self.work.process(scan, outputs, True)
        assert outcome.preview
        outcome.preview.save(staging / PREVIEW_FILE, quality=85)
        record = {
            "format": FORMAT_VERSION,
            "scan": str(self.item.path),
            "status": "done",
            "message": f"{outcome.summary} {scan.note}".rstrip(),
            "folder": self.folder.name,
            "doubt": round(outcome.doubt, 4),
            "figures": outcome.figures,
            "version": __version__,
            "model": outcome.model,
            "origin": self.origin(),
        }
        write_text(staging / RECORD_FILE, json.dumps(record, indent=2) + "\n")
        if not self.folder.exists():
            staging.rename(self.folder)
        else:
            # Other files that the user keeps there stay. The record goes last.
            (self.folder / RECORD_FILE).unlink(missing_ok=True)
            for path in sorted(staging.iterdir(), key=lambda path: path.name == RECORD_FILE):
                path.replace(self.folder / path.name)
        return record


def run_cohort(
    work: Work,
    sources: Sequence[Path],
    series: str | None,
    output: Path,
    endings: Sequence[str],
    overwrite: bool,
    cluster: str | None,
) -> None:
    if cluster:
        require_extra("cluster", "--cluster", "distributed")
    output = output.absolute()
    with native_messages_hidden():
        items = find_items([source.absolute() for source in sources], series, output)
        _claim(output, sources, overwrite)
        model, jobs = work.load(), [Job(work, item, output, tuple(endings)) for item in items]
        records = {job: job.earlier(model) for job in jobs if job.folder.exists() and not overwrite}
        # A scan that was under way when a run died may be what killed it, so it goes last.
        suspects = {path.name.rpartition(".")[0] for path in (output / _UNFINISHED).iterdir()}
        waiting = sorted(
            (job for job in jobs if job not in records), key=lambda job: job.item.name in suspects
        )
        progress = ProgressBar("scans", len(jobs), len(records))
        for record in (record for record in records.values() if record["status"] == "failed"):
            progress.say(record["message"])
        try:
            for job, record in _on_cluster(waiting, cluster) if cluster else _here(waiting):
                records[job] = record
                if record["status"] == "failed":
                    progress.say(record["message"])
                progress.advance()
            shutil.rmtree(output / _UNFINISHED, ignore_errors=True)
        finally:
            write_summaries(output, [records[job] for job in jobs if job in records])
    failed = sum(record["status"] == "failed" for record in records.values())
    print(f"{len(jobs) - failed} of {len(jobs)} scans are done. See {output / PAGE_FILE}.")
    if failed:
        raise UserError(f"{failed} of {len(jobs)} scans failed: the summary says why")


def _claim(output: Path, sources: Sequence[Path], overwrite: bool) -> None:
    """Makes the output folder, unless its summary would replace somebody's file."""
    if output.is_file():
        raise UserError(f"{output} is a file, and a cohort needs a folder")
    ours = (output / _UNFINISHED).exists() or is_ours(output / PAGE_FILE)
    for name in (TABLE_FILE, PAGE_FILE):
        inputs = [source for source in sources if source.is_file()]
        check_output(output / name, (name,), overwrite or ours, inputs)
    (output / _UNFINISHED).mkdir(parents=True, exist_ok=True)


def _here(jobs: Sequence[Job]) -> Iterator[tuple[Job, Record]]:
    """The next scan is read while this one is computed."""
    with ThreadPoolExecutor(1) as pool:
        readings = (pool.submit(job.item.open) for job in jobs)
        ahead = next(readings, None)
        for job in jobs:
            reading, ahead = ahead, next(readings, None)
            assert reading
            yield job, job.run(reading.result)


def _on_cluster(jobs: Sequence[Job], address: str) -> Iterator[tuple[Job, Record]]:
    from distributed import Client, as_completed

    with Client(address) as client:
        futures = {client.submit(Job.run, job, pure=False): job for job in jobs}
        for future in as_completed(futures):
            job = futures[future]
            # A scan that kills the workers it is tried on ends as an exception.
            yield (
                job,
                job.failure(repr(error)) if (error := future.exception()) else future.result(),
            )
