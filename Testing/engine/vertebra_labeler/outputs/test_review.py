from dataclasses import replace

import pytest

from dicom_writer import write_series
from made_evidence import made_evidence
from vertebra_labeler.decoding import decode
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs import write_labelling
from vertebra_labeler.reading import open_scan
from vertebra_labeler.shared.base.centre_files import read_doubtful, read_landmarks
from vertebra_labeler.shared.base.levels import ALL_LEVELS

NAMES = ["a.mrk.json", "a_ctd.json", "a.csv", "a.dcm"]
DOUBTFUL = Labelling(
    tuple(Vertebra(level, (1, 2, -9.0 * n), 0.6, False) for n, level in enumerate(ALL_LEVELS))
)


@pytest.fixture(scope="module")
def scan(small, tmp_path_factory):
    return open_scan(write_series(tmp_path_factory.mktemp("ct"), small))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("reviewed", [False, True])
def test_a_review_settles_the_doubt_in_every_format(scan, tmp_path, name, reviewed):
    write_labelling(tmp_path / name, DOUBTFUL, scan, reviewed=reviewed)
    assert read_doubtful(tmp_path / name) == (set() if reviewed else set(ALL_LEVELS))


@pytest.mark.parametrize("name", NAMES)
def test_every_level_comes_back_from_every_format(scan, tmp_path, name):
    write_labelling(tmp_path / name, DOUBTFUL, scan)
    centres = read_landmarks(tmp_path / name, scan.volume)
    assert tuple(centres) == ALL_LEVELS
    assert centres["S2"] == pytest.approx(DOUBTFUL.centres["S2"], abs=0.01)


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("a.mrk.json", b'%, partial"'),
        ("a_ctd.json", b'"partial": true'),
        ("a.csv", b",yes,25 presacral"),
        ("a.dcm", b"Coverage by the scan"),
    ],
)
def test_every_format_has_the_finding_the_basis_and_the_partial_vertebra(
    scan, tmp_path, name, marker
):
    evidence = made_evidence("C7", "S1", lumbar=6)
    labelling = decode(replace(evidence, section=1.0 * (evidence.points[:, 2] < -8)))
    write_labelling(tmp_path / name, labelling, scan)
    content = (tmp_path / name).read_bytes()
    assert content.count(marker) == 1
    assert b"25 presacral vertebrae: six lumbar." in content
    assert b"Counted from the first rib, the last rib and the sacrum." in content
    assert read_doubtful(tmp_path / name) == {"L1", "L2", "L3", "L4", "L5", "L6", "S1"}
