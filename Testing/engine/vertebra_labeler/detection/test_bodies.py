"""The shipped body network, on the sample with parts of its spine taken away."""

import shutil

import numpy as np
import pytest

from vertebra_labeler.centre_line import CentreLine
from vertebra_labeler.detection.bodies import with_bodies
from vertebra_labeler.detection.model import SHIPPED_MODEL
from vertebra_labeler.detection.projections import spine_region
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.shared.base.volume import POSTERIOR, unit


def partial(labelling):
    return [vertebra.level for vertebra in labelling.vertebrae if vertebra.partial]


def test_only_the_vertebrae_at_the_samples_ends_are_partial(sample_labelling):
    assert partial(sample_labelling) == ["C6", "L3"]


def test_no_point_lies_in_the_aorta_when_the_field_ends_before_the_bodies(
    labeller, sample, sample_labelling
):
    truth = sample_labelling.centres
    edge = sample.to_index(truth["T3"])[1] + 2
    labelling = labeller.label(sample.cropped((0, 0, 0), (999, edge, 999)))
    assert {"T1", "T2"} <= {*labelling.centres}
    assert not {"T5", "T6", "T7", "T8"} & {*labelling.centres}
    for centre in labelling.centres.values():
        assert np.linalg.norm(np.array([*truth.values()]) - centre, axis=1).min() < 12


@pytest.mark.parametrize(("behind", "share"), [(0, 1), (22, 0), (-30, 0)])
def test_bodies_are_seen_on_their_line_and_not_behind_or_before_it(
    labeller, sample, sample_labelling, behind, share
):
    evidence = sample_labelling.evidence
    points = evidence.points + behind * POSTERIOR
    line = CentreLine(points, evidence.left, unit(np.cross(evidence.left, np.gradient(points)[0])))
    region = spine_region(sample, points)
    moved = evidence.transformed(lambda places: places + behind * POSTERIOR)
    checked = with_bodies(labeller.networks["body"], region, line, moved)
    along = evidence.along(np.array(list(sample_labelling.centres.values())))[3:-1]
    assert checked.shows_body(along).mean() == share


def test_a_model_without_a_body_network_uses_the_shipped_one(tmp_path, sample, sample_labelling):
    ignored = shutil.ignore_patterns("body.*")
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model", ignore=ignored)
    evidence = Labeller(folder, device="cpu").gather_evidence(sample)
    np.testing.assert_allclose(evidence.body, sample_labelling.evidence.body)
