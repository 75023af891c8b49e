"""The shipped weights on the sample's spine, under headers that are wrong or unusual."""

from dataclasses import replace

import numpy as np
import pytest

from made_evidence import made_evidence
from samples import SAMPLE_LEVELS, on_grid
from vertebra_labeler.corrections import Draft
from vertebra_labeler.decoding import decode
from vertebra_labeler.detection.spacing import stretched
from vertebra_labeler.errors import ScanError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.volume import Volume


@pytest.fixture(scope="module")
def column(sample):
    """All slices, cut down to the spine's surroundings."""
    return sample.cropped((0, 95, 76), (999, 210, 170))


@pytest.fixture(scope="module")
def newborn(labeller, column):
    scan = stretched(column, (0.3, 0.3, 0.3))
    return scan, labeller.label(scan)


def without_header(scan):
    return Volume.axial(scan.voxels, 1, np.zeros(3))


@pytest.mark.parametrize(
    ("stretch", "fault"),
    [
        ((0.5, 1, 1), "too short for its width"),
        ((2, 1, 1), "too long for its width"),
        ((1, 0.5, 0.5), "too long for its width"),
        ((1.41 / 2.5, 1, 2.5 / 1.41), "stretched one way and squashed another"),
        ((0.1, 0.1, 0.1), "too small"),
        ((2, 2, 2), "too large"),
    ],
)
def test_a_wrong_spacing_is_refused_and_named(labeller, column, stretch, fault):
    with pytest.raises(ScanError, match=f"spacing in its header.*{fault}"):
        labeller.label(stretched(column, stretch))


def test_the_quick_check_refuses_a_lost_spacing_whatever_the_order_of_slices(labeller, column):
    with pytest.raises(ScanError, match="1 x 1 x 1 mm, is lost"):
        labeller.check(without_header(column.with_voxels(column.voxels[::-1])))


def test_cubic_voxels_that_lost_their_header_are_not_taken_for_a_childs(labeller, column):
    cubic = on_grid(column, np.round(column.shape * column.spacing / 2).astype(int))
    with pytest.raises(ScanError, match="is lost"):
        labeller.check(without_header(cubic))


def test_a_true_spacing_of_one_passes_without_an_origin(labeller, block):
    fine = on_grid(block, np.round(block.shape * block.spacing).astype(int))
    assert {"T8", "T9", "T10"} <= labeller.label(without_header(fine)).centres.keys()


@pytest.mark.parametrize("stretch", [(0.65, 0.65, 0.65), (0.45, 0.55, 0.55), (1, 1.3, 1.3)])
def test_a_child_and_a_broad_patient_are_labelled(labeller, column, sample_labelling, stretch):
    scan = stretched(column, stretch)
    centres = labeller.label(scan).centres
    for level in SAMPLE_LEVELS:
        true_place = column.to_lps(scan.to_index(centres[level]))
        assert np.linalg.norm(true_place - sample_labelling.centres[level]) < 4


def test_a_newborns_labels_can_be_stored_and_corrected(newborn):
    _, labelling = newborn
    draft = Draft.start(Evidence.from_json(labelling.evidence.to_json())).renamed("T7", "T8")
    assert set(SAMPLE_LEVELS) <= labelling.centres.keys()
    np.testing.assert_allclose(draft.labelling.centres["T9"], labelling.centres["T8"], atol=0.1)


def test_a_newborns_own_centres_pass_the_check(labeller, newborn):
    scan, labelling = newborn
    labeller.check(scan, labelling.centres)


def test_a_slab_too_thin_to_judge_passes(labeller, column):
    labeller.check(column.cropped((60, 0, 0), (62, 999, 999)))


def test_a_volume_with_offset_values_is_refused_without_the_reader(labeller, block):
    for way_in in (labeller.label, labeller.check):
        with pytest.raises(ScanError, match="cannot use this scan: its values are offset"):
            way_in(block.with_voxels(block.voxels + 250))


def test_nothing_is_sure_while_the_spacing_is_in_doubt():
    evidence = replace(made_evidence("T10", "L3"), spacing_in_doubt=True)
    labelling = decode(Evidence.from_json(evidence.to_json()))
    assert labelling.vertebrae and not any(vertebra.sure for vertebra in labelling.vertebrae)
    assert "spacing" in labelling.summary()
