"""Room on disk for images of patients that cannot outlive the process, however it ends."""

import mmap
import os
import sys
import tempfile
from multiprocessing import reduction
from typing import IO, Any


class ScratchFile:
    """Bytes by key, in a temporary file that the system itself deletes once nothing has it open.

    A temporary folder would stay for good after a kill or a power cut.
    """

    def __init__(self) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._spans: dict[str, slice] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._spans

    def __setitem__(self, key: str, content: bytes) -> None:
        start = self._file.tell()
        self._file.write(content)
        self._file.flush()
        self._spans[key] = slice(start, start + len(content))

    def __getitem__(self, key: str) -> bytes:
        # Mapped, as the processes that draw samples all share one position in the file.
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content[self._spans[key]]

    def close(self) -> None:
        self._file.close()

    def __getstate__(self) -> tuple[Any, dict[str, slice]]:
        """Hands the open file to a process that is being spawned, which cannot open it by name."""
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            handle = msvcrt.get_osfhandle(self._file.fileno())
            return reduction.DupHandle(handle, _winapi.FILE_GENERIC_READ), self._spans
        return reduction.DupFd(self._file.fileno()), self._spans

    def __setstate__(self, state: tuple[Any, dict[str, slice]]) -> None:
        duplicate, self._spans = state
        descriptor = duplicate.detach()
        if sys.platform == "win32":
            import msvcrt

            descriptor = msvcrt.open_osfhandle(descriptor, os.O_RDONLY)
        self._file = os.fdopen(descriptor, "rb")
