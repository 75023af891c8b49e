"""Many scans in one call, unattended."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import TABLE_ENDING, check_output
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.running.terminal import native_messages_hidden
from vertebra_labeler.shared.running.work import Work

from .cache import CohortCache
from .centres import CohortCentres
from .finding import find_items
from .gathering import gather_tables
from .job import UNFINISHED, Job, Planned, Request, clear_unfinished
from .plan import plan, stored_records
from .records import Record
from .runners import run_here, run_on_cluster
from .summary import PAGE_FILE, TABLE_FILE, is_our_page, with_name, write_summaries

_NOT_REACHED = "the run ended before this scan: run it again"
_OTHER_RUN = "(Not among the last run's inputs.)"


def run_cohort(
    work: Work,
    sources: Sequence[Path],
    series: str | None,
    output: Path,
    endings: Sequence[str],
    overwrite: bool,
    cluster: str | None,
    centres: CohortCentres | None = None,
    table_key: str = "",
) -> None:
    """Does `work` on each scan that is not done, and writes the summaries into `output`.

    With `centres`, each scan's own take the place of the work's option of that name. With
    `table_key`, the scans' tables, which have that column, are gathered into one.
    """
    if cluster:
        require_extra("cluster", "--cluster", "distributed")
    output = output.resolve()
    _check_folder(output, sources, overwrite)
    gathered = output / (work.stem + TABLE_ENDING)
    if table_key:
        check_output(gathered, (TABLE_ENDING,), overwrite=True, inputs=sources)
    with native_messages_hidden():
        request = Request(work, work.load(), output, tuple(endings), overwrite)
        cache = CohortCache(output)
        items, skipped = find_items(sources, series, output, cache.remember)
        (output / UNFINISHED).mkdir(parents=True, exist_ok=True)
        planned = plan(request, items, cache)
        records = dict((_with_centres(each, centres) for each in planned) if centres else planned)
        cache.save()
        try:
            _run(records, cluster)
        finally:
            rows = [
                record or job.failure(UserError(_NOT_REACHED)) for job, record in records.items()
            ]
            rows += _other_runs_rows(output, records, cache)
            rows += [Record(each.name, "skipped", each.reason) for each in skipped]
            problems = gather_tables(gathered, table_key, rows, cache) if table_key else []
            write_summaries(output, rows, gathered if table_key else None)
            clear_unfinished(output)
    done = sum(row.status == "done" for row in rows[: len(items)])
    left_out = f" Files and folders left out: {len(skipped)}." if skipped else ""
    print(f"{done} of {len(items)} scans are done.{left_out} See {output / PAGE_FILE}.")
    if problems:
        raise UserError("; ".join(problems))
    if done < len(items):
        raise UserError(f"{len(items) - done} of {len(items)} scans failed: the summary says why")


def _check_folder(output: Path, sources: Sequence[Path], overwrite: bool) -> None:
    """Refuses an output folder in which the summaries would replace somebody's file."""
    if output.is_file():
        raise UserError(f"{output} is a file, and a cohort needs a folder")
    is_ours = (output / UNFINISHED).exists() or is_our_page(output / PAGE_FILE)
    inputs = [source for source in sources if source.is_file()]
    for name in (TABLE_FILE, PAGE_FILE):
        check_output(output / name, (name,), overwrite or is_ours, inputs)


def _with_centres(planned: Planned, centres: CohortCentres) -> Planned:
    job, record = planned
    if record and record.status == "failed":
        return planned
    try:
        return job.with_centres(centres.of(job.item), record)
    except Exception as error:  # A scan that cannot be read must not stop the others.
        return job, job.failure(error)


def _run(records: dict[Job, Record | None], cluster: str | None) -> None:
    """Fills in the records that are None, and tells of each failure."""
    waiting = [job for job, record in records.items() if record is None]
    progress = ProgressBar("scans", len(records), len(records) - len(waiting))
    for job, record in records.items():
        if record:
            job.end()  # A run may have died just after it published this result.
            if record.status == "failed":
                progress.say(with_name(record))
    for job, record in run_on_cluster(waiting, cluster) if cluster else run_here(waiting):
        records[job] = record
        if record.status == "failed":
            progress.say(with_name(record))
        progress.advance()


def _other_runs_rows(output: Path, jobs: Iterable[Job], cache: CohortCache) -> list[Record]:
    own = {job.folder.name for job in jobs}
    return [
        replace(record, message=f"{record.message} {_OTHER_RUN}")
        for record in stored_records(output, cache)
        if record.status == "done" and record.folder not in own
    ]
