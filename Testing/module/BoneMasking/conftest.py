import shutil
import zlib
from dataclasses import replace

import pytest
from PySide6.QtCore import QTimer

from host.annotator import Annotator


@pytest.fixture
def widgetClass():
    from BoneMasking import BoneMaskingWidget

    return BoneMaskingWidget


@pytest.fixture(scope="session")
def smallScan(sample, tmp_path_factory):
    """A block of the sample with vertebrae, ribs and a contrast-filled aorta."""
    from vertebra_labeler.reading.image_files import write_image_file

    path = tmp_path_factory.mktemp("small") / "block.nii.gz"
    write_image_file(path, sample.around([[-60, 10, -250], [70, 125, -120]], 0))
    return path


@pytest.fixture(scope="session")
def jobResults():
    return {}


@pytest.fixture
def replayingJobs(user, jobResults, monkeypatch, tmp_path_factory):
    """The worker makes each mask and canvas once. A later test that asks again gets a copy."""
    submit = user.worker.submit

    def submitOnce(function, scan, arguments, callbacks):
        key = function, zlib.crc32(scan.voxels.tobytes()), scan.affine.tobytes(), repr(arguments)

        def keep(result):
            folder = tmp_path_factory.mktemp("job")
            files = {name: result[name] for name in ("labels", "text", "whole") if name in result}
            copies = {name: shutil.copy(path, folder) for name, path in files.items()}
            jobResults[key] = result | copies
            callbacks.result(result)

        if key in jobResults:
            QTimer.singleShot(0, lambda: callbacks.result(jobResults[key]))
        else:
            submit(function, scan, arguments, replace(callbacks, result=keep))

    monkeypatch.setattr(user.worker, "submit", submitOnce)


@pytest.fixture
def annotator(user):
    return Annotator(user)


@pytest.fixture
def volume(user, smallScan, annotator):
    volume = user.load(smallScan)
    annotator.lookAt(volume)
    return volume


@pytest.fixture
def painting(annotator, volume, replayingJobs):
    """The block, masked, with the effect ready."""
    annotator.mask()
    annotator.startPainting()
    return annotator
