"""The safetensors format, on numpy alone: training must run where only torch and scipy exist."""

import json
from pathlib import Path

import numpy as np

from .files import replacing
from .volume import Array

_TYPES = {"U8": "u1", "F16": "<f2", "F32": "<f4"}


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
