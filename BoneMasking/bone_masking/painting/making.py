"""Making a canvas in the worker. The panel has it begun with each mask, as painting comes next."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from bone_masking.stages import DEFAULT_STAGES
from bone_masking.supervoxels.grid import working_scan
from vertebra_labeler.shared.base.volume import Volume

from .canvas import Canvas, fingerprint
from .canvas_file import canvas_to_text, write_whole_canvas

if TYPE_CHECKING:
    from bone_masking.masker import Decided, Masker
    from vertebra_labeler.shared.running.worker_jobs import Progress

_BACKGROUND = ThreadPoolExecutor(1)
_STARTED: dict[object, Future[Canvas]] = {}  # One at most, as each holds a scan.


def canvas_of(scan: Volume, decided: Decided, model: str) -> Canvas:
    parsed, decision = decided
    return Canvas.build(scan, parsed.channels, parsed.supervoxels, decision, model)


def start_canvas(scan: Volume, decided: Decided, masker: Masker) -> None:
    """Starts on the canvas of the scan that `masker` has just masked."""
    _forget_started()
    started = _BACKGROUND.submit(canvas_of, scan, decided, masker.digest)
    _STARTED[_key(scan, masker)] = started


def write_canvas(progress: Progress, scan: Volume, masker: Masker, folder: Path) -> dict[str, str]:
    """Writes a scan's canvas as `text` and as a `whole` file, and returns their paths."""
    started = _STARTED.pop(_key(scan, masker), None)
    _forget_started()
    if started:
        progress(0.5)
        canvas = started.result()
    else:
        masker.labeller.check(scan)
        progress(0.15)
        parsed = masker.parse(working_scan(scan.reoriented()))
        progress(0.5)
        canvas = canvas_of(scan, (parsed, masker.decide(parsed, DEFAULT_STAGES, {})), masker.digest)
    progress(0.85)
    text, whole = folder / "canvas.txt", folder / "canvas.npz"
    packing = _BACKGROUND.submit(canvas_to_text, canvas)
    write_whole_canvas(whole, canvas)
    text.write_text(packing.result())
    return {"text": str(text), "whole": str(whole)}


def _key(scan: Volume, masker: Masker) -> object:
    return *fingerprint(scan.voxels), scan.affine.tobytes(), masker.digest


def _forget_started() -> None:
    while _STARTED:
        _STARTED.popitem()[1].cancel()
