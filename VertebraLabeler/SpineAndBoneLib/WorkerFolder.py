"""The private temporary folder through which Slicer and its worker exchange files.

It holds patient images while a job runs. Whichever process outlives the other deletes it, and if
both are killed, the next Slicer to start does.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import IO

_PREFIX = "SpineAndBone-"
_REPLIES = "replies"


class WorkerFolder:
    """The worker writes to two files in it, as files can be read without blocking everywhere."""

    def __init__(self) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        self.path = Path(self._directory.name)
        self.replies = _LineReader(self.path / _REPLIES)
        with contextlib.suppress(OSError):  # Where files cannot be locked, none looks abandoned.
            _lock(self.replies.file)
        self.log = _LineReader(self.path / "log")

    def remove(self) -> None:
        self.replies.file.close()
        self.log.file.close()
        self._directory.cleanup()


class _LineReader:
    def __init__(self, path: Path):
        self.path = path
        self.file = path.open("w+b")  # A network drive locks only a file that is open for writing.
        self._partialLine = b""

    def newLines(self, toTheEnd: bool = False) -> list[str]:
        """The whole lines that have been added since the last call."""
        content = self._partialLine + self.file.read()
        end = len(content) if toTheEnd else content.rfind(b"\n") + 1
        self._partialLine = content[end:]
        return content[:end].decode(errors="replace").splitlines()


def removeAbandonedFolders() -> None:
    """Deletes the folders of Slicers that are no longer running."""
    for replies in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_REPLIES}"):
        # Either step fails while the folder's Slicer runs, and so does another user's folder.
        with contextlib.suppress(OSError):
            with replies.open("r+b") as file:
                _lock(file)
            replies.unlink()
            shutil.rmtree(replies.parent)


def _lock(file: IO[bytes]) -> None:
    """Marks a file as in use until it is closed. Windows does that for any open file."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
