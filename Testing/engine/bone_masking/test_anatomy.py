"""What an annotator would check of the shipped model, on the sample and on simulated scans."""

import numpy as np
import pytest
from scipy import ndimage

from bone_masking.classification.loose_pieces import without_pieces_in_air
from bone_masking.classification.specimens import is_specimen
from bone_masking.evaluation import quality
from bone_masking.evaluation.overlap import overlap
from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.features import describe
from bone_masking.supervoxels.grid import working_scan
from bone_masking.supervoxels.partition import partition
from vertebra_labeler.shared.base.volume import Volume


@pytest.fixture(scope="module")
def sample_mask(masker, sample):
    return masker.mask(sample, vertebrae=True)


def simulated_thigh(spacing, cortex_mm, cortex_hu):
    """A slanting shaft with a radius of 13 mm, in muscle and fat, as a scanner blurs it."""
    shape = np.round(np.array([90, 130, 130]) / spacing).astype(int)
    grid = Volume.axial(np.empty(shape), spacing, -spacing * shape[::-1] / 2)
    x, y, z = np.moveaxis(grid.points(), -1, 0)
    radius = np.hypot(x - 0.1 * z, y + 0.15 * z)

    def within(millimetres):
        return np.clip((millimetres - radius) / spacing + 0.5, 0, 1)

    voxels = -1000 + 900 * within(58) + 150 * within(45)
    voxels += (cortex_hu - 50) * within(13) - (cortex_hu + 50) * within(13 - cortex_mm)
    noise = np.random.default_rng(0).normal(0, 15, shape)
    return grid.with_voxels(ndimage.gaussian_filter(voxels, 0.6) + noise), radius


@pytest.mark.parametrize("spacing", [0.7, 1.0, 1.5])
@pytest.mark.parametrize(("cortex_mm", "cortex_hu"), [(5, 1500), (2, 900)])
def test_the_edge_lies_within_half_a_voxel_of_a_simulated_surface(
    masker, spacing, cortex_mm, cortex_hu
):
    scan, radius = simulated_thigh(spacing, cortex_mm, cortex_hu)
    wrong = (masker.mask(scan).labels.voxels > 0) != (radius < 13)
    mean_distance = wrong.sum() * spacing**3 / (2 * np.pi * 13 * 90)
    assert mean_distance < spacing / 2


@pytest.mark.parametrize("slices", [2, 3, 5])
def test_a_thin_slab_has_the_bone_that_the_whole_scan_has(masker, sample, sample_mask, slices):
    box = (70, 0, 0), (70 + slices, *sample.shape[1:])
    found = masker.mask(sample.cropped(*box)).labels.voxels > 0
    assert overlap(found, sample_mask.labels.cropped(*box).voxels > 0)["dice"] > 0.8


def test_a_specimen_in_air_is_masked(masker, block, block_mask):
    bone = block_mask.labels.voxels > 0
    specimen = block.with_voxels(np.where(bone, block.voxels, -1000))
    assert masker.mask(specimen).labels.voxels[bone].mean() > 0.9


def test_vertebrae_are_solid_without_aorta_or_table(sample_mask, sample, sample_labelling):
    mask = sample_mask
    assert 950 < mask.millilitres < 1300
    for segment in mask.segments[1:]:
        if (centre := sample_labelling.centres.get(segment.level)) is not None and segment.level[
            0
        ] == "T":
            assert (mask.labels.around(centre, 1).voxels == segment.label).mean() > 0.9
            assert segment.sure
    heart, table = ([[-40, -30, -200], [50, 40, -110]], [[-150, 138, -330], [150, 170, -10]])
    for box in (heart, table):
        assert (sample.around(box, 0).voxels > 200).sum() > 1000
        assert mask.labels.around(box, 0).voxels.astype(bool).sum() < 30
    # Ribs stay apart: no thoracic vertebra is as wide as its rib heads' necks reach.
    assert np.ptp(mask.labels.to_lps(np.argwhere(mask.labels.voxels == 14))[:, 0]) < 75


def test_the_vertebrae_leave_few_crumbs(sample_mask):
    assert quality.count_crumbs(sample_mask.labels) <= 10


def test_the_lower_discs_are_open(sample_mask, sample_labelling):
    discs = quality.discs_open(sample_mask.labels, sample_labelling.centres)
    assert all(discs[disc] for disc in ("T7-T8", "T8-T9", "T9-T10", "T10-T11", "T11-T12"))


def test_a_cable_in_the_air_is_dropped_beside_a_patient(masker, block):
    scan = block.with_voxels(np.pad(block.voxels, ((0, 0), (0, 0), (0, 40)), constant_values=-1000))
    scan.voxels[:, 40:43, -20:-17] = 900
    parsed = masker.parse(working_scan(scan))
    dense = parsed.features.columns["intensity: mean"] > 1.3
    cable = dense & (scan.to_index(parsed.features.middles)[:, 2] > block.shape[2] + 10)
    kept = without_pieces_in_air(parsed.channels, parsed.features, dense)
    assert cable.any() and kept.any() and not kept[cable].any()
    assert not is_specimen(parsed.channels)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_dense_bone_apart_from_a_specimen_is_not_taken_for_equipment(
    masker, block, block_mask, axis
):
    voxels = np.where(block_mask.labels.voxels > 0, np.minimum(block.voxels, 100), -1000)
    dense = np.where(block_mask.labels.voxels > 0, block.voxels + 900, -1000)[:20]
    dense = np.pad(dense, ((0, len(voxels) - 20), (0, 0), (0, 0)), constant_values=-1000)
    gap = np.full_like(dense.take(range(20), axis), -1000)
    mask = masker.mask(block.with_voxels(np.concatenate([voxels, gap, dense], axis))).labels.voxels
    assert mask[-len(dense) :, -dense.shape[1] :][dense > 0].mean() > 0.9


def test_a_soft_ball_in_the_air_is_dropped_though_the_network_took_it_for_marrow():
    scan = Volume.axial(np.full((30, 30, 60), -1000, np.int16), 1.5, np.zeros(3))
    scan.voxels[..., :30] = scan.voxels[7:23, 7:23, 37:53] = 40
    logits = np.full(scan.shape, -60, np.int8)
    logits[7:23, 7:23, 7:23] = logits[7:23, 7:23, 37:53] = 60
    channels = Channels(scan, logits)
    features = describe(channels, partition(channels, logits > 0))
    kept = without_pieces_in_air(channels, features, np.ones(len(features.sizes), bool))
    assert list(kept) == list(scan.to_index(features.middles)[:, 2] < 30)
