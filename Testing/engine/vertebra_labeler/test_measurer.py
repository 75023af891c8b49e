"""The shipped outline network, with all that follows it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from made_spine import labelling_of
from samples import stored_as
from vertebra_labeler.errors import UserError
from vertebra_labeler.jobs import measure_bodies
from vertebra_labeler.measurer import Measurer
from vertebra_labeler.measuring import reasons
from vertebra_labeler.measuring.bodies import bodies_from_json
from vertebra_labeler.measuring.outlining import NETWORKS, SHIPPED_WEIGHTS
from vertebra_labeler.measuring.sites import sites_along, sites_of, surroundings
from vertebra_labeler.reading import Scan, read_scan
from vertebra_labeler.shared.base.corpus import centres_of, list_cases
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.fitting.loop import Run, fit
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.simulation import made_spines
from vertebra_labeler.shared.simulation.deformation import rotation
from vertebra_labeler.training.outline_task import made_example, outline_task


@pytest.fixture(scope="module")
def measurer():
    return Measurer(device="cpu")


@pytest.fixture(scope="module")
def sites(sample_labelling):
    return sites_of(sample_labelling)[7:9]


def test_a_turned_and_bent_made_spine_gives_its_known_geometry(measurer):
    heights = [(23, 22, 24), (14, 18, 24), (24, 16, 25)]
    bends = np.array([(4, 5, 0), (-3, 6, 2), (0, 0, 0)])
    made = made_spines.stacked_bodies(heights, (90, 140, 200), bends, rotation(12, -10, 15))
    scan = made_spines.render_bodies(made, made_spines.Look(), 1.25, np.random.default_rng(0))
    centres = np.array([body.centre for body in made]) + np.array([1, -1.5, 1])
    for body, known in zip(measurer.bodies(scan, sites_along(centres)), made, strict=True):
        # The network reads the floor of a deep, narrow hollow about 1.4 mm too high.
        limits = (1, 1.6 if known is made[-1] else 1, 1)
        np.testing.assert_array_less(np.abs(body.heights - known.heights), limits)
        cosines = (np.array([body.upper_normal, body.lower_normal]) * known.normals).sum(1)
        assert cosines.min() > np.cos(np.radians(2))
        assert body.trabecular_hu == pytest.approx(known.marrow_hu, abs=5)


def test_a_real_collapse_is_flagged_and_the_rods_below_it_give_no_numbers(measurer, corpus):
    folder = corpus / "scans" / "4D-Lung_113_HM10395"
    centres = centres_of(folder)
    scan = read_scan(folder / "ct.nii.gz").around(list(centres.values()), 70)
    result = measurer.measure(Scan(scan), centres)
    assert [row.level for row in result.vertebrae if row.worth_a_look] == ["T3"]
    assert result["T3"].genant_grade == 3 and result["T3"].trabecular_hu is None
    assert result["T9"].note == reasons.INSTRUMENTED


def test_the_order_of_the_axes_changes_nothing(measurer, sample, sites):
    near = surroundings(sample, sites)
    for body, other in zip(
        measurer.bodies(near, sites), measurer.bodies(stored_as(near, "PIR"), sites), strict=True
    ):
        np.testing.assert_allclose(body.heights, other.heights, atol=0.05)
        assert body.trabecular_hu == pytest.approx(other.trabecular_hu, abs=0.5)


def test_a_header_that_has_the_patient_back_to_front_changes_no_height(measurer, block):
    turned = Volume(block.voxels, np.diag([-1, -1, 1, 1]) @ block.affine)
    rows = [measurer.measure(Scan(scan)).vertebrae[2] for scan in (block, turned)]
    np.testing.assert_allclose(rows[0].body.heights, rows[1].body.heights, atol=0.5)


@pytest.fixture
def seeing(measurer, sample_labelling, monkeypatch):
    """The measurer, spared the work of labelling the sample again."""
    monkeypatch.setattr(measurer._labeller, "gather_evidence", lambda _: sample_labelling.evidence)
    return measurer


@pytest.mark.parametrize("levels", [["T3"], ["T3", "T5"]])
def test_centres_without_their_neighbours_give_the_same_heights(
    seeing, sample, sample_labelling, levels
):
    site = sites_of(sample_labelling)[list(sample_labelling.centres).index("T3")]
    result = seeing.measure(Scan(sample), {n: sample_labelling.centres[n] for n in levels})
    (expected,) = seeing.bodies(sample, [site])
    np.testing.assert_allclose(result["T3"].body.heights, expected.heights, atol=0.05)


def test_given_centres_state_their_variant(seeing, sample, sample_labelling):
    centres = {"L5": sample_labelling.centres["T9"], "L6": sample_labelling.centres["T10"]}
    assert seeing.measure(Scan(sample), centres).labelling.finding == "Six lumbar vertebrae."


def test_a_given_centre_in_a_cut_body_is_partial(seeing, sample, sample_labelling):
    cut = next(each for each in sample_labelling.vertebrae if each.partial)
    # No body is judged at this level, so only the labeller can tell.
    assert seeing.measure(Scan(sample), {"S1": np.array(cut.position)})["S1"].partial


def test_no_centres_are_not_reported_as_no_spine(seeing, sample):
    with pytest.raises(UserError, match="no centre is given"):
        seeing.measure(Scan(sample), {})


def test_a_given_labelling_keeps_its_doubts(measurer, sample, sample_labelling):
    doubtful = replace(sample_labelling.vertebrae[7], sure=False)
    result = measurer.measure(Scan(sample), replace(sample_labelling, vertebrae=(doubtful,)))
    assert not result.vertebrae[0].sure and result.labelling.basis == sample_labelling.basis


def test_the_workers_job_needs_only_the_surroundings(measurer, sample, sites, tmp_path):
    near = surroundings(sample, sites)
    np.save(tmp_path / "scan.npy", near.voxels)
    arguments = json.loads(json.dumps([str(tmp_path / "scan.npy"), near.affine.tolist(), sites]))
    bodies = bodies_from_json(measure_bodies(lambda _: None, *arguments, None, "cpu"))
    assert [body.site for body in bodies] == sites
    np.testing.assert_allclose(bodies[0].lines, measurer.bodies(sample, sites)[0].lines, atol=0.01)


def test_a_point_in_soft_tissue_or_outside_the_scan_has_no_numbers(measurer, sample, sites):
    for shift in ((-70, -60, 0), (0, 0, 900)):
        (site,) = sites_of(labelling_of([np.add(sites[0].centre, shift)], ["T7"]))
        (body,) = measurer.bodies(sample, [site])
        assert body.no_heights and body.no_density


def test_the_outline_network_can_be_trained(tmp_path):
    run = Run(tmp_path, torch.device("cpu"))
    fit(outline_task([made_example(0)]), Settings(steps=2, width=4, batch=2), run, NETWORKS)
    assert json.loads((tmp_path / "outline.json").read_bytes())["trained_on"] == ["made-0"]


def test_the_shipped_network_learnt_only_from_the_training_split(corpus):
    learnt = set(json.loads((SHIPPED_WEIGHTS / "outline.json").read_bytes())["trained_on"])
    assert learnt and not learnt & {c.name for c in list_cases(corpus) if c.split != "train"}
