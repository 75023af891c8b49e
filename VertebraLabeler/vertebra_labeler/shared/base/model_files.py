"""A model on disk: a folder with a safetensors file and a JSON file for each part.

Slicer has no safetensors package, so that format is read and written here, on numpy alone.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vertebra_labeler.errors import UserError

from .files import replacing
from .volume import Array

FORMAT_VERSION = 1
Loaded = TypeVar("Loaded")
_KEPT: dict[object, tuple[object, Any]] = {}
_LOADING = threading.Lock()
_TYPES = {"U8": "u1", "F16": "<f2", "F32": "<f4"}


def write_part(
    folder: Path, name: str, description: dict[str, Any], tensors: dict[str, Array], type_name: str
) -> None:
    write_tensors(folder / f"{name}.safetensors", tensors, type_name)
    with replacing(folder / f"{name}.json") as scratch:
        scratch.write_text(json.dumps({"format": FORMAT_VERSION, **description}, indent=2) + "\n")


@contextmanager
def reading_part(folder: Path, name: str) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """A part's description and tensors. If the block cannot use them, the part is damaged."""
    try:
        description = json.loads((folder / f"{name}.json").read_bytes())
        if description["format"] > FORMAT_VERSION:
            raise UserError(f"the model in {folder} needs a newer version of SpineAndBone")
        yield description, read_tensors(folder / f"{name}.safetensors")
    except FileNotFoundError as error:
        raise UserError(
            f"{folder} is not a model: it has no {Path(error.filename).name}"
        ) from error
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"the model in {folder} cannot be read: its {name} is damaged") from error


def digest_of(folder: Path) -> str:
    """Names a model by its weights, as its folder's name could be anything."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def kept_loaded(
    load: Callable[[Path | None, str], Loaded], model: Path | None, device: str
) -> Loaded:
    """Loads a model once, and again if it has been trained again."""
    saved_at = tuple(path.stat().st_mtime for path in model.glob("*.safetensors")) if model else ()
    with _LOADING:
        if _KEPT.get(load, (None,))[0] != (key := (model, device, saved_at)):
            _KEPT[load] = key, load(model, device)
        return _KEPT[load][1]


def write_tensors(path: Path, tensors: dict[str, Array], type_name: str) -> None:
    header, body = {}, bytearray()
    for name, tensor in tensors.items():
        start = len(body)
        body += tensor.astype(_TYPES[type_name]).tobytes()
        header[name] = {
            "dtype": type_name,
            "shape": tensor.shape,
            "data_offsets": [start, len(body)],
        }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with replacing(path) as scratch:
        scratch.write_bytes(len(text).to_bytes(8, "little") + text + body)


def read_tensors(path: Path) -> dict[str, Array]:
    content = memoryview(path.read_bytes())
    body_start = 8 + int.from_bytes(content[:8], "little")
    header, body = json.loads(bytes(content[8:body_start])), content[body_start:]
    return {
        name: np.frombuffer(body[slice(*entry["data_offsets"])], _TYPES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in header.items()
        if name != "__metadata__"
    }
