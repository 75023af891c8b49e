"""One scan of a cohort. Its folder appears whole, and never in place of another run's."""

import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import Scan
from vertebra_labeler.reading.dicom.series import SeveralSeriesError
from vertebra_labeler.shared.base.files import ending_of
from vertebra_labeler.shared.running.work import (
    TOO_LITTLE_MEMORY,
    Work,
    has_options,
    options_of,
    sentences,
)
from vertebra_labeler.version import __version__

from .fingerprints import digest_of, stamp_of
from .items import Item
from .records import (
    PREVIEW_FILE,
    PREVIEW_QUALITY,
    RECORD_FILE,
    Record,
    read_record,
    write_record,
)

UNFINISHED = ".unfinished"
_ENDED = ".ended"
_MOST_DEATHS = 3


@dataclass(frozen=True)
class Request:
    """What one run asks for each of its scans."""

    work: Work
    model: str  # Its digest.
    output: Path
    endings: tuple[str, ...]
    overwrite: bool

    def difference_from(self, earlier: Record) -> str:
        """Says how an earlier result was made in another way, or returns "" if it was not."""
        if earlier.command != self.work.stem or not has_options(self.work, earlier.options):
            return "was made by another command or with other options"
        return "" if earlier.model == self.model else "is from another model"


@dataclass(frozen=True)
class Reading:
    """A scan, with its item's stamp and content when it was read."""

    scan: Scan
    stamp: str
    content: str


class CentresFile(NamedTuple):
    """A scan's own centres, for a `Work` with the option `centres`."""

    path: Path
    digest: str


@dataclass(frozen=True)
class Job:
    request: Request
    item: Item
    folder: Path
    # The names and digests of the files that this job may replace, from when the run began.
    replaceable: tuple[tuple[str, str], ...] = ()
    centres: CentresFile | None = None

    def read(self) -> Reading:
        stamp = self.item.stamp()
        before = {file: stamp_of([file]) for file in self.item.files()}
        scan = self.item.open()
        content = self.item.content(scan.slices)
        if any(before.get(file) != stamp_of([file]) for file in scan.files or before):
            raise UserError(f"{self.item.path} changed while it was read: run this again")
        return Reading(scan, stamp, content)

    def begin(self) -> Path:
        """Makes a folder for this attempt, which stays behind if the process dies."""
        attempt = self._attempts / secrets.token_hex(4)
        attempt.mkdir(parents=True)  # On Windows, mkdtemp's are open to their owner alone.
        return attempt

    def deaths(self) -> int:
        """Returns how many processes have ended while this scan was under way."""
        return len(list(self._attempts.glob("*")))

    def end(self) -> None:
        """Removes all attempts. They are moved first, so no other run can publish half of one."""
        with suppress(OSError):
            ended = self._attempts.with_name(secrets.token_hex(4) + _ENDED)
            shutil.rmtree(self._attempts.rename(ended))

    def run(self, read: Callable[[], Reading] | None = None, attempt: Path | None = None) -> Record:
        """Processes the scan. Whatever goes wrong becomes the record, so that the others go on.

        A caller that has begun to read the scan passes that reading and its attempt.
        """
        try:
            try:
                if not self._is_overtaken():
                    return self._process_and_publish(read or self.read, attempt)
            except Exception:
                # Another run that finishes this scan pulls the attempt from under this one.
                if not self._is_overtaken():
                    raise
            return self._other_runs_record()
        except Exception as error:
            return self.failure(error)
        finally:
            self.end()

    def failure(self, error: BaseException) -> Record:
        """Returns the row of this scan, with no series description and no whole path in it."""
        if isinstance(error, MemoryError):
            message = TOO_LITTLE_MEMORY
        elif isinstance(error, SeveralSeriesError):
            message = error.without_descriptions
        elif isinstance(error, UserError | OSError):
            message = str(error)
        else:
            message = f"{type(error).__name__}: {error}"
        if self.replaceable and self.request.overwrite:
            message += f". {self.folder.name} is not replaced"
        message = self._with_short_paths(" ".join(message.splitlines())) + self._spread()
        return Record(self.item.name, "failed", message, self.item.series or "")

    def judge(self, earlier: Record, is_same_scan: Callable[[], bool]) -> Record:
        """Returns an earlier result's record, or a failure if it answers another question."""
        try:
            if not (problem := self._problem_with(earlier, is_same_scan)):
                return replace(earlier, scan=self.item.name)
            raise self._refusal(problem)
        except Exception as error:
            return self.failure(error)

    def with_centres(self, centres: CentresFile | None, earlier: Record | None) -> "Planned":
        """The job with its centres. A result from other centres is redone, unless it was edited."""
        job = replace(self, centres=centres)
        digest = centres.digest if centres else ""
        if not earlier or earlier.status != "done" or earlier.centres == digest:
            return job, earlier
        if not centres:
            return job, job.failure(self._refusal("was made from centres that are not given now"))
        if any(digest_of(path) != earlier.files.get(path.name) for path in self.results()):
            return job, job.failure(self._refusal("was made from other centres"))
        return job.replacing_what_is_there(), None

    def results(self) -> list[Path]:
        """Returns the centres or masks that are in the folder, in any format."""
        earlier, work = read_record(self.folder), self.request.work
        names = {work.stem + ending for ending in work.endings}
        names.update(earlier.command + ending for ending in earlier.formats)
        names.update(earlier.files)
        return [path for path in sorted(self.folder.glob("*")) if path.name in names]

    def replacing_what_is_there(self) -> "Job":
        return replace(self, replaceable=self._our_files())

    @property
    def _attempts(self) -> Path:
        return self.request.output / UNFINISHED / self.folder.name

    def _refusal(self, problem: str) -> UserError:
        return UserError(
            f"{self.folder.name} {problem}, and may hold corrections: move it away to do this "
            "scan again, or pass --overwrite to do them all"
        )

    def _our_files(self) -> tuple[tuple[str, str], ...]:
        """Returns the name and digest of each file in the folder that a run wrote, record first."""
        paths = self.folder / RECORD_FILE, self.folder / PREVIEW_FILE, *self.results()
        return tuple((path.name, digest_of(path)) for path in paths if path.is_file())

    def _is_overtaken(self) -> bool:
        """Whether another run or a person has written to the folder since this run began."""
        return not set(self._our_files()) <= set(self.replaceable)

    def _other_runs_record(self) -> Record:
        if self.replaceable and self.request.overwrite:
            raise UserError("its results were changed during this run, and may hold corrections")
        earlier = read_record(self.folder)
        return self.judge(earlier, lambda: earlier.content == self.item.content())

    def _problem_with(self, earlier: Record, is_same_scan: Callable[[], bool]) -> str:
        work = self.request.work
        if earlier.status != "done":
            return earlier.message
        if difference := self.request.difference_from(earlier):
            return difference
        if not is_same_scan():
            return "is from another scan, which this one has replaced"
        for ending in self.request.endings:
            if ending not in earlier.formats:
                return f"lacks {work.stem}{ending}"
            for name in earlier.files or [work.stem + ending]:
                if (
                    ending_of(Path(name), work.endings) == ending
                    and not (self.folder / name).exists()
                ):
                    return f"lacks {name}"
        return ""

    def _process_and_publish(self, read: Callable[[], Reading], attempt: Path | None) -> Record:
        if not self.request.output.is_dir():
            raise UserError("the output folder cannot be seen from where this scan was run")
        if not attempt and (deaths := self.deaths()) >= _MOST_DEATHS:
            raise UserError(f"{deaths} runs died on this scan, perhaps short of memory")
        staging = (attempt or self.begin()) / "results"
        record = self._process(read(), staging)
        self._publish(staging, record)
        return record

    def _process(self, reading: Reading, staging: Path) -> Record:
        work, scan = self.request.work, reading.scan
        outputs = [staging / (work.stem + ending) for ending in self.request.endings]
        staging.mkdir(parents=True)
        own_work = replace(work, centres=self.centres.path) if self.centres else work
        outcome = own_work.process(scan, outputs, with_preview=True)
        files = {path.name: digest_of(path) for path in sorted(staging.iterdir())}
        assert outcome.preview
        outcome.preview.save(staging / PREVIEW_FILE, quality=PREVIEW_QUALITY)
        message = sentences(outcome.summary, scan.note)
        record = Record(
            scan=self.item.name,
            status="done",
            message=self._with_short_paths(message) + self._spread(),
            series=scan.series,
            folder=self.folder.name,
            doubt=round(outcome.doubt, 4),
            figures=outcome.figures,
            version=__version__,
            model=outcome.model,
            formats=list(self.request.endings),
            command=work.stem,
            options=options_of(work),
            place=self.item.place,
            content=reading.content,
            stamp=reading.stamp,
            centres=self.centres.digest if self.centres else "",
            files=files,
        )
        write_record(staging, record)
        return record

    def _publish(self, staging: Path, record: Record) -> None:
        """Moves the results into their folder."""
        names = [*record.files, PREVIEW_FILE, RECORD_FILE]
        if self._is_overtaken() or not all((staging / name).is_file() for name in names):
            raise UserError("another run was at work on this scan: run this again")
        if not self.replaceable and not any(self.folder.glob("*")):
            with suppress(OSError):
                self.folder.rmdir()  # Windows renames onto no folder, not even an empty one.
            staging.rename(self.folder)  # Fails if another run's has appeared this instant.
            return
        # The user's own files stay. The old record goes first and the new one comes last, so that
        # a folder that is left half done never counts as done.
        for name, _ in self.replaceable:
            (self.folder / name).unlink(missing_ok=True)
        self.folder.mkdir(exist_ok=True)
        for name in names:
            (staging / name).replace(self.folder / name)

    def _spread(self) -> str:
        """Returns a remark that names the other folders of this scan, which have no row."""
        others = [self._short(folder) for folder in self.item.folders if folder != self.item.path]
        return f" (With the slices in {', '.join(others)}.)" if others else ""

    def _short(self, path: Path) -> str:
        """Returns a path from the input folder down, or only its name if it lies elsewhere."""
        top = self.item.path.parents[self.item.name.count("/")]
        inside = path != top and path.is_relative_to(top)
        return path.relative_to(top).as_posix() if inside else path.name

    def _with_short_paths(self, message: str) -> str:
        options = [value for value in vars(self.request.work).values() if isinstance(value, Path)]
        paths = {self.item.path, *self.item.folders, self.request.output, *options}
        paths.update([self.centres.path] if self.centres else [])
        short = {str(path): self._short(path) for path in paths}
        if self.item.path.parent.name:  # For the files that lie beside a header or a DICOMDIR.
            short[f"{self.item.path.parent}{os.sep}"] = ""
        for whole in sorted(short, key=len, reverse=True):
            for spelling in (whole, repr(whole)[1:-1]):  # An OSError doubles the backslashes.
                message = message.replace(spelling, short[whole])
        return message


Planned = tuple[Job, Record | None]  # With a record if there is nothing to run.


def clear_unfinished(output: Path) -> None:
    """Removes the attempts that a killed run was deleting, and their folder if it is then empty."""
    for ended in (output / UNFINISHED).glob(f"*{_ENDED}"):
        shutil.rmtree(ended, ignore_errors=True)
    with suppress(OSError):
        (output / UNFINISHED).rmdir()
