import pytest
from hypothesis import settings

from samples import CORPUS, SAMPLE
from vertebra_labeler.reading import read_scan

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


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
