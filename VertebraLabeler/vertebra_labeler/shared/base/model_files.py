"""A model on disk: a folder with a safetensors file and a JSON file for each part.

Slicer has no safetensors package, so that format is read and written here, on numpy alone.
"""

import hashlib
import json
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vertebra_labeler.errors import UserError

from .files import replacing
from .volume import Array

FORMAT_VERSION = 1  # Of a part whose description names no other.
_NEWEST_FORMAT = 2
Loaded = TypeVar("Loaded")
_KEPT: dict[object, tuple[object, Any]] = {}
_LOADING = threading.Lock()
_TYPES = {"U8": "u1", "F16": "<f2", "F32": "<f4"}


def write_part(
    folder: Path, name: str, description: dict[str, Any], tensors: dict[str, Array], type_name: str
) -> None:
    """Writes NAME.safetensors, in one of that format's types such as "F16", and NAME.json."""
    write_tensors(folder / f"{name}.safetensors", tensors, type_name)
    with replacing(folder / f"{name}.json") as scratch:
        scratch.write_text(json.dumps({"format": FORMAT_VERSION, **description}, indent=2) + "\n")


@contextmanager
def reading_model(folder: Path, name: str) -> Iterator[None]:
    """Turns a failure to read or use a part of a model into an error that names the part."""
    try:
        yield
    except FileNotFoundError as error:
        raise UserError(
            f"{folder} is not a model: it has no {Path(error.filename).name}"
        ) from error
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"the model in {folder} cannot be read: its {name} is damaged") from error


@contextmanager
def reading_part(folder: Path, name: str) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Gives a part's description and tensors. If the block cannot use them, it is damaged."""
    with reading_model(folder, name):
        yield read_description(folder, name), read_tensors(folder / f"{name}.safetensors")


def read_description(folder: Path, name: str) -> dict[str, Any]:
    """The content of a part's JSON file, unless a later version wrote it."""
    description = json.loads((folder / f"{name}.json").read_bytes())
    if description["format"] > _NEWEST_FORMAT:
        raise UserError(f"the model in {folder} needs a newer version of SpineAndBone")
    return description


def copy_missing_parts(source: Path, model: Path, *parts: str) -> None:
    """Copies those files of the named parts, or of all parts, that `model` lacks."""
    model.mkdir(parents=True, exist_ok=True)
    for path in (*source.glob("*.safetensors"), *source.glob("*.json")):
        wanted = not parts or path.name.partition(".")[0] in parts
        if wanted and not (model / path.name).exists():
            shutil.copyfile(path, model / path.name)


def digest_of(folder: Path) -> str:
    """A short name for a model, made from its weights, as its folder's name could be anything."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def kept_loaded(
    load: Callable[[Path | None, str], Loaded], model: Path | None, device: str
) -> Loaded:
    """The result of `load(model, device)`, which is reused until the model is trained again."""
    saved_at = tuple(path.stat().st_mtime for path in model.glob("*.safetensors")) if model else ()
    wanted = (model, device, saved_at)
    with _LOADING:
        if load not in _KEPT or _KEPT[load][0] != wanted:
            _KEPT[load] = wanted, load(model, device)
        return _KEPT[load][1]


def write_tensors(path: Path, tensors: dict[str, Array], type_name: str) -> None:
    """Writes the length of a JSON header, the header, and then the tensors' bytes."""
    header = {}
    body = bytearray()
    for name, tensor in tensors.items():
        start = len(body)
        body += tensor.astype(_TYPES[type_name]).tobytes()
        header[name] = {
            "dtype": type_name,
            "shape": tensor.shape,
            "data_offsets": [start, len(body)],
        }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)  # Aligns the tensors.
    with replacing(path) as scratch:
        scratch.write_bytes(len(text).to_bytes(8, "little") + text + body)


def read_tensors(path: Path) -> dict[str, Array]:
    """The tensors of a safetensors file, as read-only arrays."""
    content = memoryview(path.read_bytes())
    body_start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(bytes(content[8:body_start]))
    body = content[body_start:]
    return {
        name: np.frombuffer(body[slice(*entry["data_offsets"])], _TYPES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in header.items()
        if name != "__metadata__"
    }
