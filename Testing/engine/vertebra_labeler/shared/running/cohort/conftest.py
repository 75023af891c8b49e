from dataclasses import replace

import pytest


@pytest.fixture(scope="session")
def one(sample):
    return sample.cropped((40, 120, 90), (60, 200, 160))


@pytest.fixture(scope="session")
def other(sample, one):
    """Other anatomy on the same grid, so that its files have the same size."""
    return replace(one, voxels=sample.cropped((80, 120, 90), (100, 200, 160)).voxels)


@pytest.fixture
def inputs(tmp_path):
    """An input folder inside one whose name must not reach the output."""
    folder = tmp_path / "Jane Doe" / "in"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out"
