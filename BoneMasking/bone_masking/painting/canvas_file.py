"""A canvas as text, for a scene to keep. The scan itself is not in it."""

import base64
import io
import zipfile

import numpy as np

from bone_masking.classification.decision import SupervoxelClassifier
from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.grid import working_scan
from vertebra_labeler.shared.base.archives import pack_archive, reading_archive
from vertebra_labeler.shared.base.volume import Array, Volume

from .canvas import Canvas, fingerprint
from .covering import padded_scan, padding_to

FORMAT_VERSION = 1
_ARRAYS = ("labels", "boxes", "groups", "probes", "logits", "automatic")


def canvas_to_text(canvas: Canvas) -> str:
    description, arrays = canvas.classifier.parts()
    arrays |= {name: getattr(canvas, name) for name in _ARRAYS}
    arrays |= {"affine": canvas.scan.affine, "voxel logits": canvas.channels.logits}
    index = {
        "format": FORMAT_VERSION,
        "scan": fingerprint(canvas.scan.voxels),
        "decider": description,
    }
    content = io.BytesIO()
    pack_archive(content, index, arrays, zipfile.ZIP_DEFLATED)
    return base64.b64encode(content.getvalue()).decode()


def canvas_from_text(text: str, voxels: Array) -> Canvas | None:
    """The stored canvas, or None if it was made for other voxels than these."""
    content = io.BytesIO(base64.b64decode(text + "=="))
    complaint = "the stored supervoxels are damaged: delete their node to make new ones"
    with reading_archive(content, FORMAT_VERSION, complaint) as (index, arrays):
        if index["scan"] != fingerprint(voxels):
            return None
        scan = Volume(voxels, arrays["affine"])
        working = working_scan(scan.reoriented())
        working = padded_scan(working, padding_to(scan.reoriented(), working))
        channels = Channels(working, arrays["voxel logits"])
        if not np.array_equal(working.shape, channels.logits.shape):
            return None
        classifier = SupervoxelClassifier.from_parts(index["decider"], arrays)
        return Canvas(
            scan, channels, classifier=classifier, **{name: arrays[name] for name in _ARRAYS}
        )
