"""A model on disk: a folder with a safetensors file and a JSON file for each part."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import UserError
from .files import replacing
from .tensor_file import read_tensors, write_tensors
from .volume import Array

FORMAT_VERSION = 1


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
