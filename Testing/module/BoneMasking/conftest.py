import pytest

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


@pytest.fixture
def annotator(user):
    return Annotator(user)


@pytest.fixture
def volume(user, smallScan, annotator):
    volume = user.load(smallScan)
    annotator.lookAt(volume)
    return volume


@pytest.fixture
def painting(annotator, volume):
    """The block, masked, with the effect ready."""
    annotator.mask()
    annotator.startPainting()
    return annotator
