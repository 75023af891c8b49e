"""Many scans in one call, unattended."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import check_output
from vertebra_labeler.shared.base.progress import ProgressBar

from .cohort_job import UNFINISHED, Job
from .cohort_summary import PAGE_FILE, TABLE_FILE, Record, is_ours, read_record, write_summaries
from .finding import find_items
from .terminal import native_messages_hidden
from .work import Work

_MOST_DEATHS = 3
_NO_SCAN = "it holds no image file and no CT series"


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
        items, skipped = find_items([source.absolute() for source in sources], series, output)
        _claim(output, sources, overwrite)
        model, jobs = work.load(), [Job(work, item, output, tuple(endings)) for item in items]
        records = {job: job.earlier(model) for job in jobs if job.folder.exists() and not overwrite}
        waiting = [job for job in jobs if job not in records]
        progress = ProgressBar("scans", len(jobs), len(records))
        for record in (record for record in records.values() if record["status"] == "failed"):
            progress.say(record["message"])
        try:
            for job, record in _on_cluster(waiting, cluster) if cluster else _here(waiting):
                records[job] = record
                if record["status"] == "failed":
                    progress.say(record["message"])
                progress.advance()
        finally:
            names = {job.item.name for job in jobs}
            others = (
                read_record(path) for path in sorted(output.iterdir()) if path.name not in names
            )
            passed = (
                {"scan": str(path), "status": "skipped", "message": _NO_SCAN} for path in skipped
            )
            write_summaries(output, [*filter(None, (*map(records.get, jobs), *others)), *passed])
            with suppress(OSError):
                (output / UNFINISHED).rmdir()
    failed = sum(record["status"] == "failed" for record in records.values())
    aside = f" Folders without a scan: {len(skipped)}." * bool(skipped)
    print(f"{len(jobs) - failed} of {len(jobs)} scans are done.{aside} See {output / PAGE_FILE}.")
    if failed:
        raise UserError(f"{failed} of {len(jobs)} scans failed: the summary says why")


def _claim(output: Path, sources: Sequence[Path], overwrite: bool) -> None:
    """Makes the output folder, unless its summary would replace somebody's file."""
    if output.is_file():
        raise UserError(f"{output} is a file, and a cohort needs a folder")
    ours = (output / UNFINISHED).exists() or is_ours(output / PAGE_FILE)
    for name in (TABLE_FILE, PAGE_FILE):
        inputs = [source for source in sources if source.is_file()]
        check_output(output / name, (name,), overwrite or ours, inputs)
    (output / UNFINISHED).mkdir(parents=True, exist_ok=True)


def _here(jobs: Sequence[Job]) -> Iterator[tuple[Job, Record]]:
    """The next scan is read while this one is computed.

    A scan that was under way when a run died may be what killed it, so it goes last, and alone.
    """
    deaths = {job: job.deaths() for job in jobs}
    fresh = [job for job in jobs if not deaths[job]]
    with ThreadPoolExecutor(1) as pool:
        started = ((job.begin(), pool.submit(job.item.open)) for job in fresh)
        ahead = next(started, None)
        for job in fresh:
            assert ahead
            (staging, reading), ahead = ahead, next(started, None)
            yield job, job.run(reading.result, staging)
    for job in sorted(filter(deaths.get, jobs), key=deaths.__getitem__):
        if deaths[job] < _MOST_DEATHS:
            yield job, job.run()
        else:
            job.end()
            yield job, job.failure(f"{deaths[job]} runs died on this scan, perhaps short of memory")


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
