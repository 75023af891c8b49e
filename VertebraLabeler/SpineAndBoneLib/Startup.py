"""What the extension does once, when Slicer has started. It loads neither engine."""

import functools
import hashlib
from pathlib import Path

import slicer

from .WorkerFolder import removeAbandonedFolders

_MODULE_FOLDER = Path(__file__).parents[1]
SAMPLE_NAME = "SpineAndBoneChestCT"
TERMINOLOGY_FILE = _MODULE_FOLDER / "Resources" / "SpineAndBone.term.json"


@functools.cache
def startUp() -> None:
    """Registers the sample and the terminology, and deletes what a killed Slicer left behind."""
    _registerSample()
    slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(TERMINOLOGY_FILE))
    removeAbandonedFolders()


def samplePath() -> Path:
    """The sample scan. An installed module has its own copy, and a clone has it at the top."""
    installed = _MODULE_FOLDER / "Resources" / f"{SAMPLE_NAME}.nii.gz"
    return installed if installed.exists() else _MODULE_FOLDER.parent / "Resources" / installed.name


def _registerSample() -> None:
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
