"""Archives of arrays in base 64, which a scene's tags, attributes and text nodes can hold."""

import base64
import io
import zipfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from vertebra_labeler.shared.base.archives import pack_archive, reading_archive
from vertebra_labeler.shared.base.volume import Array


def archive_text(index: dict[str, Any], arrays: Mapping[str, Array]) -> str:
    content = io.BytesIO()
    pack_archive(content, index, arrays, zipfile.ZIP_DEFLATED)
    return base64.b64encode(content.getvalue()).decode()


def reading_text(
    text: str, version: int, complaint: str
) -> AbstractContextManager[tuple[dict[str, Any], Mapping[str, Array]]]:
    """Like `reading_archive`, for what `archive_text` gave."""
    return reading_archive(io.BytesIO(base64.b64decode(text + "==")), version, complaint)
