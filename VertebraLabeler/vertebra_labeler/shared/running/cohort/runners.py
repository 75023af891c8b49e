"""Running a cohort's jobs, here or on a Dask cluster.

A scan that was under way when a process died may be what killed it. Both runners leave such
suspects to the end, and then run each alone, so that a fatal scan takes no other with it.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from vertebra_labeler.errors import UserError

from .job import Job
from .records import Record


def run_here(jobs: Sequence[Job]) -> Iterator[tuple[Job, Record]]:
    """Yields each job with its record. The next scan is read while this one is computed."""
    deaths = {job: job.deaths() for job in jobs}
    fresh = [job for job in jobs if not deaths[job]]
    with ThreadPoolExecutor(1) as pool:
        started = ((job.begin(), pool.submit(job.read)) for job in fresh)
        ahead = next(started, None)
        for job in fresh:
            assert ahead
            attempt, reading = ahead
            ahead = next(started, None)
            yield job, job.run(reading.result, attempt)
    for job in sorted((job for job in jobs if deaths[job]), key=lambda job: deaths[job]):
        yield job, job.run()


def run_on_cluster(jobs: Sequence[Job], address: str) -> Iterator[tuple[Job, Record]]:
    """Yields each job with its record, as the workers of the scheduler at `address` finish."""
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address)
    except ValueError as error:
        raise UserError(f"{address} is not a Dask scheduler's address: {error}") from error
    with client:
        futures = {client.submit(_run_unless_suspect, job, pure=False): job for job in jobs}
        suspects = []
        for future in as_completed(futures):
            # Dask blames every task that a dead worker held, even those that had not begun.
            if future.exception() is None and (record := future.result()):
                yield futures[future], record
            else:
                suspects.append(futures[future])
        for job in suspects:
            try:
                record = client.submit(Job.run, job, pure=False).result()
            except KilledWorker:
                job.end()
                record = job.failure(UserError("workers died on it, perhaps short of memory"))
            except Exception as error:
                record = job.failure(error)
            yield job, record


def _run_unless_suspect(job: Job) -> Record | None:
    """Dask runs a dead worker's tasks again, side by side, which would kill the next one too."""
    return None if job.deaths() else job.run()
