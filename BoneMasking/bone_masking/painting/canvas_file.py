"""A canvas as text, for a scene to keep, and as a file that is quick to read. Neither has the scan.

Format 1 also had groups of supervoxels and the model's classifier, which nothing needs now. Its
only fine supervoxels are the candidates, none is traced, and it does not name its model.
"""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.grid import working_scan
from vertebra_labeler.shared.base.archives import pack_archive, reading_archive
from vertebra_labeler.shared.base.volume import Array, Volume

from .canvas import Canvas, fingerprint
from .covering import padded_scan, padding_to
from .measures import Measures
from .text_archives import archive_text, reading_text

FORMAT_VERSION = 2
_ARRAYS = ("labels", "boxes", "probes", "logits", "traced", "automatic")
_COMPLAINT = "the stored supervoxels are damaged: delete their node to make new ones"


def canvas_to_text(canvas: Canvas) -> str:
    return archive_text(*_parts(canvas))


def canvas_from_text(text: str, voxels: Array) -> Canvas | None:
    """The stored canvas, or None if it was made for other voxels than these."""
    with reading_text(text, FORMAT_VERSION, _COMPLAINT) as (index, stored):
        if index["scan"] != fingerprint(voxels):
            return None
        arrays = dict(stored)
        upright = Volume(voxels, arrays["affine"]).reoriented()
        working = working_scan(upright)
        working = padded_scan(working, padding_to(upright, working))
        if not np.array_equal(working.shape, arrays["labels"].shape):
            return None
        if index["format"] == 1:
            index |= {"fine": len(arrays["logits"]), "model": ""}
            arrays["traced"] = np.zeros(0, np.float32)
        count = len(arrays["boxes"])
        measures = Measures.of(working.voxels, arrays["labels"], count, index["fine"])
        return _assembled(voxels, index, arrays, working, measures)


def write_whole_canvas(path: Path, canvas: Canvas) -> None:
    """Writes it with all that reading its text would work out again, to hand it to a process."""
    index, arrays = _parts(canvas)
    working = canvas.channels.scan
    arrays |= canvas.measures.arrays() | {"working": working.voxels, "grid": working.affine}
    pack_archive(path, index, arrays, zipfile.ZIP_STORED)


def read_whole_canvas(path: Path, voxels: Array) -> Canvas | None:
    """None if it was made for other voxels than these."""
    with reading_archive(path, FORMAT_VERSION, _COMPLAINT) as (index, arrays):
        if index["scan"] != fingerprint(voxels):
            return None
        working = Volume(arrays["working"], arrays["grid"])
        return _assembled(voxels, index, arrays, working, Measures.from_arrays(arrays))


def _parts(canvas: Canvas) -> tuple[dict[str, Any], dict[str, Array]]:
    index = {"format": FORMAT_VERSION, "scan": fingerprint(canvas.scan.voxels)}
    index |= {"fine": canvas.fine, "model": canvas.model}
    arrays = {name: getattr(canvas, name) for name in _ARRAYS}
    return index, arrays | {"affine": canvas.scan.affine, "voxel logits": canvas.channels.logits}


def _assembled(
    voxels: Array,
    index: dict[str, Any],
    arrays: Mapping[str, Array],
    working: Volume,
    measures: Measures,
) -> Canvas:
    return Canvas(
        scan=Volume(voxels, arrays["affine"]),
        channels=Channels(working, arrays["voxel logits"]),
        fine=index["fine"],
        model=index["model"],
        measures=measures,
        **{name: arrays[name] for name in _ARRAYS},
    )
