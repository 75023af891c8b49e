"""The sample scan that ships with the extension."""

import functools
import hashlib
from pathlib import Path

_MODULE_FOLDER = Path(__file__).parents[1]
SAMPLE_NAME = "SpineAndBoneChestCT"


def samplePath() -> Path:
    """An installed module has its own copy; a clone has it at the top."""
    installed, cloned = (
        folder / "Resources" / f"{SAMPLE_NAME}.nii.gz"
        for folder in (_MODULE_FOLDER, _MODULE_FOLDER.parent)
    )
    return installed if installed.exists() else cloned


@functools.cache
def registerSample() -> None:
    import SampleData

    path = samplePath()
    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="SpineAndBone",
        sampleName=SAMPLE_NAME,
        thumbnailFileName=str(_MODULE_FOLDER / "Resources" / "Icons" / f"{SAMPLE_NAME}.png"),
        uris=path.resolve().as_uri(),
        fileNames=path.name,
        nodeNames=SAMPLE_NAME,
        checksums=f"SHA256:{hashlib.sha256(path.read_bytes()).hexdigest()}",
    )
