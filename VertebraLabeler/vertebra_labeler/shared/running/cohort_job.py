"""One scan of a cohort. Its folder appears whole or not at all."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import Scan
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.version import __version__

from .cohort_summary import FORMAT_VERSION, PREVIEW_FILE, RECORD_FILE, Record, read_record
from .finding import Item
from .work import Work

UNFINISHED = ".unfinished"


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

    @property
    def _workspace(self) -> Path:
        return self.output / UNFINISHED / self.item.name

    def deaths(self) -> int:
        """How many runs have ended while this scan was under way."""
        return len(list(self._workspace.glob("*")))

    def begin(self) -> Path:
        """A folder for this attempt, which stays behind if the process dies."""
        self._workspace.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._workspace))

    def end(self) -> None:
        shutil.rmtree(self._workspace, ignore_errors=True)

    def run(self, read: Callable[[], Scan] | None = None, staging: Path | None = None) -> Record:
        """Whatever goes wrong becomes the record, so that the other scans go on."""
        try:
            staging = staging or self.begin()
            try:
                return self._process((read or self.item.open)(), staging / "results")
            finally:
                self.end()
        except (UserError, OSError) as error:
            return self.failure(str(error))
        except Exception as error:
            return self.failure(f"{type(error).__name__}: {error}")

    def failure(self, message: str) -> Record:
        return {"scan": str(self.item.path), "status": "failed", "message": message}

    def earlier(self, model: str) -> Record:
        """The record of a folder that exists. It is a failure if it answers another question."""
        record = read_record(self.folder) or {}
        same = record.get("origin") == self.origin() and record["model"] == model
        if same and set(self.endings) <= set(record["formats"]):
            return record
        cause = "lacks some of these formats" if same else "is from another model, options or scan"
        return self.failure(
            f"{self.folder.name} {cause}, and may hold corrections: choose another folder, or pass "
            "--overwrite"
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
            "formats": self.endings,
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
