import pytest
from hypothesis import settings

from samples import CORPUS, ROOT, SAMPLE
from vertebra_labeler.reading import read_scan

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs a whole file, for its fixtures, and all panels, as they share a screen."""
    for item in items:
        is_panel = item.path.is_relative_to(ROOT / "Testing" / "module")
        item.add_marker(pytest.mark.xdist_group("panels" if is_panel else item.path.stem))


@pytest.fixture(scope="session")
def corpus():
    if not (CORPUS / "cases.csv").exists():
        pytest.skip("needs the training corpus in ../shared/data")
    return CORPUS


@pytest.fixture(scope="session")
def sample():
    return read_scan(SAMPLE)


@pytest.fixture(scope="session")
def labeller():
    from vertebra_labeler.labeller import Labeller

    return Labeller(device="cpu")


@pytest.fixture(scope="session")
def sample_labelling(labeller, sample):
    return labeller.label(sample)
