"""Prepared cases on disk, each read when it is drawn, so that a dataset need not fit in memory."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.base.volume import Centres
from vertebra_labeler.shared.fitting.cache import File
from vertebra_labeler.shared.fitting.ranks import rank, rank_count
from vertebra_labeler.version import __version__

from .examples import Example, read_cache, write_cache
from .layouts import list_sources
from .source import Source

_FAULTS_NAMED = 10


@dataclass(frozen=True)
class Handle:
    case: Case
    centres: Centres
    load: Callable[[], Any]


@dataclass(frozen=True)
class _Loader:
    read: Callable[[Path], Any]
    path: Path

    def __call__(self) -> Any:
        return self.read(self.path)


@dataclass(frozen=True)
class _Held:
    example: Any

    def __call__(self) -> Any:
        return self.example


def in_memory(example: Any) -> Handle:
    return Handle(example.case, example.centres, _Held(example))


def stored(
    sources: Sequence[Source],
    folder: Path,
    kind: str,
    write: Callable[[Source, File], None],
    read: Callable[[Path], Any],
) -> list[Handle]:
    """Prepares the cases that `folder` lacks, or whose files have changed. Names the faulty."""
    progress, handles, faults = ProgressBar("preparing", len(sources), shown=rank() == 0), {}, []
    # Ranks start at different cases, so that they split the work where they share the folder.
    first = rank() * len(sources) // rank_count()
    for source in (*sources[first:], *sources[:first]):
        stamps = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in source.files()
        ]
        digest = hashlib.sha256(json.dumps([__version__, kind, stamps]).encode()).hexdigest()
        path = folder / f"{digest[:24]}.npz"
        try:
            if not path.exists():
                with replacing(path) as scratch, scratch.open("wb") as file:
                    write(source, file)
            handles[source.case.name] = Handle(source.case, read(path).centres, _Loader(read, path))
        except UserError as error:
            faults.append(f"case {source.case.name}: {error}")
        progress.advance(source.case.name)
    if faults:
        more = [f"and {len(faults) - _FAULTS_NAMED} more"] * (len(faults) > _FAULTS_NAMED)
        raise UserError("; ".join(faults[:_FAULTS_NAMED] + more))
    return [handles[source.case.name] for source in sources]


def load_examples(data: Path, folder: Path) -> list[Handle]:
    if not data.is_dir():
        return [in_memory(example) for example in read_cache(data)]
    from .preparation import prepare

    def write(source: Source, file: File) -> None:
        write_cache(file, [prepare(source)])

    return stored(list_sources(data), folder, "examples", write, _read_one)


def _read_one(path: Path) -> Example:
    return read_cache(path)[0]
