import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from bone_masking.classification.linear import Linear, fit_sparse_bayesian, squared_hinge
from bone_masking.classification.prior import prior_features, to_atlas_space
from bone_masking.evaluation.overlap import overlap
from bone_masking.evaluation.ranking import Truth, area_under, roc_curve
from bone_masking.paper.comparisons import mrmr_ranking
from bone_masking.supervoxels.channels import Channels, packed_logits
from bone_masking.supervoxels.features import describe
from bone_masking.supervoxels.graph import Graph, voxel_graph
from bone_masking.supervoxels.graph_cut import best_labels
from bone_masking.supervoxels.grid import regridded, working_scan
from bone_masking.supervoxels.partition import OUTSIDE, candidates, partition
from bone_masking.supervoxels.refinement import Refiner
from bone_masking.training.atlases import dice_affinities
from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import Volume

seeds = st.integers(0, 10_000)


def ball(spacing, radius=14.0, size=48.0):
    """A dense ball in soft tissue, with the partial volume of a scanner."""
    affine = np.eye(4)
    affine[:3, :3] = np.diag(spacing)[::-1]
    grid = Volume(np.empty((size / np.array(spacing)).astype(int)), affine)
    depth = radius - np.linalg.norm(grid.points() - grid.corners().mean(0), axis=-1)
    return grid.with_voxels(
        (40 + 500 * np.clip(depth / 0.8 + 0.5, 0, 1)).astype(np.int16)
    ), depth > 0


def parsed(scan):
    working = working_scan(scan)
    channels = Channels(working, packed_logits((working.voxels - 290) / 50))
    return channels, partition(channels, candidates(channels))


@given(seeds)
def test_the_graph_cut_finds_the_best_of_all_labellings(seed):
    random = np.random.default_rng(seed)
    graph = voxel_graph(np.ones((2, 2, 3), bool))[1]
    gains, costs = (
        random.normal(0, 1, 12),
        random.uniform(0, random.choice([0.3, 2]), len(graph.first)),
    )
    gains[random.integers(12)] = random.choice([np.inf, -np.inf, 0])
    every = np.array(list(itertools.product([False, True], repeat=12)))

    def worth(labels):
        return (
            labels @ gains.clip(-1e3, 1e3)
            - (labels[..., graph.first] != labels[..., graph.second]) @ costs
        )

    assert worth(best_labels(graph, gains, costs)) == pytest.approx(worth(every).max(), abs=0.02)


@given(seeds)
def test_regridding_keeps_positions(seed):
    random = np.random.default_rng(seed)
    affine = np.r_[
        np.c_[random.normal(0, 0.2, (3, 3)) + 2 * np.eye(3), random.normal(0, 50, 3)],
        [[0, 0, 0, 1]],
    ]
    grid, slope = Volume(np.empty(random.integers(12, 30, 3)), affine), random.normal(0, 3, 3)
    middle = grid.corners().mean(0)
    result = regridded(
        grid.with_voxels((grid.points() - middle) @ slope), random.integers(9, 40, 3)
    )
    np.testing.assert_allclose(result.corners(), grid.corners(), atol=1e-6)
    inner = (slice(2, -2),) * 3
    np.testing.assert_allclose(
        result.voxels[inner], ((result.points() - middle) @ slope)[inner], atol=3
    )


@given(seeds)
def test_supervoxels_are_connected_keep_edges_and_know_their_neighbours(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 3000, (14, 15, 16)), 1.5)
    channels, found = parsed(Volume.axial((200 + noise).astype(np.int16), 1.5, np.zeros(3)))
    assert np.array_equal(found.labels != OUTSIDE, candidates(channels))
    for number in range(found.count):
        own = found.labels == number
        assert ndimage.label(own)[1] == 1 and len(set(channels.logits[own] > 0)) == 1
    faces = [
        sorted(pair)
        for axis in range(3)
        for pair in zip(
            np.delete(found.labels, 0, axis).flat,
            np.delete(found.labels, -1, axis).flat,
            strict=True,
        )
        if pair[0] != pair[1] and OUTSIDE not in pair
    ]
    pairs, areas = np.unique(faces, axis=0, return_counts=True)
    graph = found.graph
    assert sorted(zip(graph.first, graph.second, graph.area, strict=True)) == list(
        zip(*pairs.T, areas, strict=True)
    )


@pytest.mark.parametrize("spacing", [(0.5, 0.5, 0.5), (1.0, 0.7, 0.7), (3.0, 0.8, 0.8)])
def test_the_edge_is_refined_on_the_scans_own_grid(spacing):
    scan, truth = ball(spacing)
    channels, found = parsed(scan)
    chosen = describe(channels, found).columns["network: logit"] > 0
    refiner = Refiner(scan, channels, found.labels)
    mask = refiner.mask(chosen)
    assert overlap(mask, truth)["dice"] > 0.995
    owners = refiner.owners(tuple(np.indices(truth.shape).reshape(3, -1)))
    assert np.array_equal(mask.ravel(), np.append(chosen, False)[owners])


def test_features_describe_each_supervoxel():
    channels, found = parsed(ball((1.5, 1.5, 1.5))[0])
    features = describe(channels, found)
    assert sum(name.startswith("boundary") for name in features.columns) == 12
    own = found.labels == (number := features.sizes.argmax())
    values = np.arcsinh(channels.scan.voxels[own] / 150)
    expected = {
        "intensity: mean": values.mean(),
        "intensity: most": values.max(),
        "shape: log volume": np.log(own.sum()),
    }
    for name, value in expected.items():
        assert features.columns[name][number] == pytest.approx(value, rel=1e-4)
    np.testing.assert_allclose(
        features.middles[number], channels.scan.to_lps(np.argwhere(own).mean(0))
    )
    inside, steps = features.columns["network: logit"] > 0, features.columns["boundary: mean step"]
    assert steps[inside].mean() > 0


def test_the_sparse_classifier_finds_the_weights_and_drops_idle_features():
    random = np.random.default_rng(0)
    columns = {str(n): random.normal(5, 2, 6000) for n in range(12)}
    targets = random.random(6000) < expit(columns["0"] - 0.5 * columns["1"] - 2)
    fitted = fit_sparse_bayesian(columns, targets * 1.0, np.ones(6000))
    np.testing.assert_allclose(fitted.weights[:2] / fitted.scales[:2], [1, -0.5], atol=0.06)
    assert (fitted.weights[2:-1] == 0).sum() >= 5


def test_the_pairwise_svm_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    columns = {str(n): random.normal(0, 1, 300) for n in range(3)}
    same = columns["0"] + random.normal(0, 0.5, 300) > 0.3
    blank = Linear.standardising(columns)
    ours = blank.refitted(columns, same * 1.0, np.ones(300), squared_hinge)
    theirs = LinearSVC(C=1, tol=1e-8).fit(blank.design(columns)[:, :-1], same)
    np.testing.assert_allclose(ours.weights, [*theirs.coef_[0], *theirs.intercept_], atol=5e-3)


def test_the_prior_is_aligned_on_t6_and_skipped_without_it():
    channels, found = parsed(ball((1.5, 1.5, 1.5))[0])
    middle = channels.scan.corners().mean(0)
    centres = {"T5": middle + np.array([0, 0, 20]), "T6": middle}
    np.testing.assert_allclose(
        to_atlas_space(centres) @ [*centres["T5"], 1], [0, 0, 5, 1], atol=1e-9
    )
    upper = Volume.axial(np.full((9, 19, 19), 51, np.uint8), 1.0, (-9, -9, 0))
    elsewhere = Volume.axial(np.full((9, 9, 9), 255, np.uint8), 1.0, (40, 40, 40))
    columns = prior_features([elsewhere, upper], centres, channels, found)
    heights = describe(channels, found).middles[:, 2] - middle[2]
    assert len(columns) == 6 and not columns["prior: share voted"][heights < -8].any()
    np.testing.assert_allclose(columns["prior: moment 2"][heights > 6], 0.04)
    assert prior_features([upper], {"T5": middle, "T7": middle + 9}, channels, found) is None


def test_affinities_follow_the_papers_equation():
    masks = sparse.csr_array(np.array([[1.0, 1, 0, 0], [0, 1, 1, 1]]))
    apart = np.exp(-(1 - 2 / 5) / 0.5)
    np.testing.assert_allclose(dice_affinities(masks), [[1, apart], [apart, 1]])


def test_the_figures_match_values_worked_out_elsewhere():
    assert overlap(np.array([1, 1, 1, 0]) > 0, np.array([1, 0, 0, 1]) > 0) == {
        "dice": 0.4,
        "precision": 1 / 3,
        "recall": 0.5,
    }
    random = np.random.default_rng(0)
    scores, bone, volume = random.integers(9, size=99), random.random(99) < 0.4, random.random(99)
    ours = area_under(*roc_curve(scores, bone * volume, ~bone * volume))
    assert ours == pytest.approx(roc_auc_score(bone, scores, sample_weight=volume))
    truth = Truth(random.integers(9, size=8), random.integers(9, size=8), 20, 1.0)
    every = itertools.product([False, True], repeat=8)
    assert truth.dice(truth.oracle_labels()) == max(
        truth.dice(np.array(choice)) for choice in every
    )


def test_mrmr_passes_over_a_copy_of_its_first_choice():
    first, second = np.random.default_rng(0).normal(size=(2, 3000))
    ranking = mrmr_ranking(
        {"first": first, "copy": first + 0, "second": second}, 2 * first + second > 0
    )
    assert list(ranking) == ["first", "second", "copy"]


def test_a_small_file_that_spans_a_room_is_refused():
    with pytest.raises(ScanError, match="litres"):
        working_scan(Volume.axial(np.zeros((25, 12, 12), np.int16), 100.0, np.zeros(3)))


def test_an_empty_graph_has_no_labels():
    nothing = np.zeros(0, int)
    assert best_labels(Graph(0, nothing, nothing, nothing), np.zeros(0), np.zeros(0)).shape == (0,)
