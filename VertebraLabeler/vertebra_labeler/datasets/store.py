"""Prepared cases on disk, each read when it is drawn, so that a dataset need not fit in memory."""

import hashlib
import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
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
from .scratch_file import ScratchFile
from .source import Source

Store = Path | ScratchFile  # A folder keeps its cases for later runs.
_FAULTS_NAMED = 10


@dataclass(frozen=True)
class Handle:
    """A prepared case, whose images `load` reads. It can be sent to another process."""

    case: Case
    centres: Centres
    load: Callable[[], Any]


@contextmanager
def opened_store(store: Store | None) -> Iterator[Store]:
    """Gives that store, or without one, a scratch file for the length of the block."""
    if store is not None:
        yield store
    else:
        with closing(ScratchFile()) as scratch:
            yield scratch


def load_examples(data: Path, store: Store) -> list[Handle]:
    """The examples of a cache file, or those of a dataset's folder, prepared into `store`."""
    if not data.is_dir():
        return [in_memory(example) for example in read_cache(data)]
    from .preparation import prepare  # Needs SimpleITK, which training from a cache does without.

    def write(source: Source, file: File) -> None:
        write_cache(file, [prepare(source)])

    return stored(list_sources(data), store, "examples", write, _read_one)


def in_memory(example: Any) -> Handle:
    return Handle(example.case, example.centres, partial(_itself, example))


def stored(
    sources: Sequence[Source],
    store: Store,
    kind: str,
    write: Callable[[Source, File], None],
    read: Callable[[File], Any],
) -> list[Handle]:
    """Handles of the sources, after preparing those that `store` lacks or that have changed.

    `kind` names what `write` makes of a source. One error names all the faulty cases.
    """
    progress = ProgressBar("preparing", len(sources), shown=rank() == 0)
    handles, faults = {}, []
    # Ranks start at different cases, so that they split the work where they share a folder.
    first = rank() * len(sources) // rank_count()
    for source in (*sources[first:], *sources[:first]):
        key = _file_name(source, kind)
        load = partial(_load, store, key, read)
        try:
            _add_if_absent(store, key, partial(write, source))
            handles[source] = Handle(source.case, load().centres, load)
        except UserError as error:
            faults.append(f"case {source.case.name}: {error}")
        progress.advance(source.case.name)
    if len(faults) > _FAULTS_NAMED:
        faults[_FAULTS_NAMED:] = [f"and {len(faults) - _FAULTS_NAMED} more"]
    if faults:
        raise UserError("; ".join(faults))
    return [handles[source] for source in sources]


def _file_name(source: Source, kind: str) -> str:
    """A name that changes whenever one of the source's files does."""
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in source.files()]
    digest = hashlib.sha256(json.dumps([__version__, kind, stamps]).encode()).hexdigest()
    return f"{digest[:24]}.npz"


def _add_if_absent(store: Store, key: str, write: Callable[[File], None]) -> None:
    if isinstance(store, ScratchFile):
        if key not in store:
            write(content := io.BytesIO())
            store[key] = content.getvalue()
    elif not (store / key).exists():
        with replacing(store / key) as scratch, scratch.open("wb") as file:
            write(file)


def _load(store: Store, key: str, read: Callable[[File], Any]) -> Any:
    return read(io.BytesIO(store[key]) if isinstance(store, ScratchFile) else store / key)


def _read_one(file: File) -> Example:
    return read_cache(file)[0]


def _itself(example: Any) -> Any:
    return example
