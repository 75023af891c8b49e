"""One scan to one file."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import (
    DICOM_ENDING,
    PICTURE_ENDINGS,
    check_output,
    ending_of,
    replacing,
)

from .terminal import native_messages_hidden
from .work import TOO_LITTLE_MEMORY, Work, sentences


def run_single(
    work: Work,
    source: Path,
    series: str | None,
    output: Path,
    preview: Path | Literal[True] | None,
    overwrite: bool,
) -> None:
    """Does `work` on one scan, and prints its summary. A `preview` of True goes beside `output`."""
    check_output(output, work.endings, overwrite, [source])
    ending = ending_of(output, work.endings)
    if preview is True:
        preview = output.with_name(output.name[: -len(ending)] + ".png")
    if preview:
        if preview.resolve() == output.resolve():
            raise UserError(f"the preview would replace {output}: give --preview another name")
        check_output(preview, PICTURE_ENDINGS, overwrite, [source])
    from vertebra_labeler.reading import open_scan

    with native_messages_hidden(), ThreadPoolExecutor(1) as pool:
        reading = pool.submit(open_scan, source, series)  # Reads while torch loads.
        work.load()
        scan = reading.result()
    if ending.endswith(DICOM_ENDING) and not scan.slices:
        raise UserError(f"cannot write {output}: a DICOM result needs a DICOM series to refer to")
    try:
        # An output may appear while the scan is processed, so the writers look again.
        outcome = work.process(scan, [output], bool(preview), overwrite)
    except MemoryError as error:
        raise UserError(f"cannot use {source}: {TOO_LITTLE_MEMORY}") from error
    if preview and outcome.preview:
        check_output(preview, PICTURE_ENDINGS, overwrite)
        with replacing(preview) as scratch:
            outcome.preview.save(scratch)
    print(sentences(outcome.summary, scan.note))
