import shutil

import pytest

from samples import SAMPLE
from vertebra_labeler.cli import main
from vertebra_labeler.outputs.markups import write_markups
from vertebra_labeler.reading.image_files import write_image_file


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory, sample, sample_labelling):
    folder = tmp_path_factory.mktemp("corpus")
    for case in ("one", "two"):
        write_markups(folder / "scans" / case / "centres.mrk.json", sample_labelling)
        shutil.copy(SAMPLE, folder / "scans" / case / "ct.nii.gz")
    (folder / "limbs" / "wall").mkdir(parents=True)
    write_image_file(folder / "limbs/wall/ct.nii.gz", sample.cropped((0, 0, 0), (60, 100, 100)))
    (folder / "cases.csv").write_text("case,split\ntwo,validation\n")
    return folder


@pytest.fixture(scope="session")
def cache(small_corpus):
    assert main(["cache", str(small_corpus), "-o", str(small_corpus / "cache.npz")]) == 0
    return small_corpus / "cache.npz"


@pytest.fixture(scope="session")
def block(sample):
    """Five vertebrae, their ribs, and a contrast-filled aorta."""
    return sample.around([[-60, 10, -250], [70, 125, -120]], 0)


@pytest.fixture(scope="session")
def small(sample):
    return sample.cropped((40, 120, 90), (60, 220, 170))
