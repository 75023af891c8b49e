"""An .npz file of arrays, with a JSON index that holds its format version."""

import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from vertebra_labeler.errors import UserError

from .files import replacing
from .volume import Array

_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


def write_archive(
    path: Path, index: dict[str, Any], arrays: Mapping[str, Array], packed: bool = True
) -> None:
    """Writes an archive in one step. With `packed`, it is compressed."""
    # LZMA, which np.savez cannot choose, keeps a corpus small enough to carry to another machine.
    with replacing(path) as scratch:
        pack_archive(scratch, index, arrays, zipfile.ZIP_LZMA if packed else zipfile.ZIP_STORED)


def pack_archive(
    target: Path | IO[bytes], index: dict[str, Any], arrays: Mapping[str, Array], compression: int
) -> None:
    """Writes an archive straight into `target`, with one of `zipfile`'s compressions."""
    with zipfile.ZipFile(target, "w", compression, compresslevel=1) as archive:
        for key, array in {**arrays, "index": np.array(json.dumps(index))}.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


@contextmanager
def reading_archive(
    source: Path | IO[bytes], version: int, complaint: str
) -> Iterator[tuple[dict[str, Any], Mapping[str, Array]]]:
    """Gives the index and the arrays of an archive whose format is at most `version`.

    If they are damaged, or the `with` block cannot use them, the user gets `complaint`.
    """
    try:
        with np.load(source) as arrays:
            index = json.loads(str(arrays["index"]))
            if index["format"] > version:
                name = source if isinstance(source, Path) else "what is stored here"
                raise UserError(f"{name} needs a newer version of SpineAndBone")
            yield index, arrays
    except _DAMAGE as error:
        raise UserError(complaint) from error
