import itertools
from dataclasses import replace

import numpy as np

from bone_masking.painting.dense_levels import UNNAMED
from bone_masking.painting.growth import Growth
from bone_masking.painting.learning import like_mistakes
from bone_masking.painting.places import Reason
from bone_masking.painting.review import first_review, review_stops
from bone_masking.painting.things import THING_LEVEL, TOP_LEVEL, Things
from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.graph import Graph, voxel_graph


def share(canvas, part, whole):
    return canvas.millilitres[part].sum() / canvas.millilitres[whole].sum()


def selection_of(canvas, places):
    return np.isin(np.arange(canvas.count), [n for place in places for n in place.supervoxels])


def test_every_level_is_connected_and_lies_within_the_next(mistaken):
    things = mistaken.things
    for groups in things.groups:
        assert things.canvas.measures.graph.pieces(groups).max() + 1 == len(set(groups))
    for groups, larger in itertools.pairwise(things.groups):
        assert len(set(zip(groups, larger, strict=True))) == len(set(groups))


def test_each_fine_supervoxel_is_one_piece_and_soft_ones_have_few_stray_voxels(mistaken):
    canvas = mistaken.things.canvas
    tissue = (canvas.channels.scan.voxels > -500) | (canvas.labels < canvas.fine)
    pieces = voxel_graph(tissue)[1].pieces(canvas.labels[tissue])
    largest = np.zeros(canvas.count)
    np.maximum.at(largest, canvas.labels[tissue], np.bincount(pieces)[pieces])
    sizes = np.bincount(canvas.labels[tissue], minlength=canvas.count)
    assert np.array_equal(largest[: canvas.fine], sizes[: canvas.fine])
    assert largest.sum() > 0.98 * sizes.sum()


def test_one_click_takes_each_error_although_the_network_saw_no_edge(mistaken):
    things, canvas = mistaken.things, mistaken.things.canvas
    for error in mistaken.missed + mistaken.false:
        members = np.flatnonzero(error)
        middles = canvas.boxes[members].mean(1)
        taken = things.at(
            members[np.square(middles - middles.mean(0)).sum(1).argmin()], THING_LEVEL
        )
        assert share(canvas, taken & error, error) > 0.75
        assert share(canvas, taken & ~error, error) < 0.25


def test_a_vertebra_is_a_thing_with_its_marrow_and_without_its_neighbours(masked, sample_labelling):
    canvas = masked.canvas
    things = Things.of(canvas, canvas.automatic)
    centres = [sample_labelling.centres[level] for level in ("T7", "T8", "T9")]
    supervoxels = canvas.owners(canvas.scan.to_index(centres))
    for level in (THING_LEVEL, TOP_LEVEL):
        assert len(set(things.groups[level, supervoxels])) == 3
        assert 12 < canvas.millilitres[things.at(supervoxels[1], level)].sum() < 45


def test_no_group_holds_two_named_bones(masked):
    canvas = masked.canvas
    bones = UNNAMED + (canvas.boxes[:, 0, 2] > canvas.labels.shape[2] // 2)
    groups = Things.of(canvas, canvas.automatic, bones).groups[TOP_LEVEL][canvas.automatic]
    assert len(set(zip(groups, bones[canvas.automatic], strict=True))) == len(set(groups))


def test_cubes_in_a_row_join_by_whole_faces_and_not_by_a_small_contact():
    graph = Graph(4, np.arange(3), np.arange(1, 4), np.array([100.0, 15, 100]))
    growth = Growth(graph, np.full(4, 1000), np.outer(range(4), [10.0, 0, 0]))
    while growth.join(growth.shares(), 1):
        pass
    assert growth.groups.tolist() == [0, 0, 1, 1]


def test_the_review_finds_the_errors_that_the_network_was_sure_of(mistaken):
    things, canvas = mistaken.things, mistaken.things.canvas
    stops = review_stops(things, canvas.automatic, np.zeros(canvas.count, bool))[:10]
    wrong = np.any(mistaken.missed + mistaken.false, 0)
    assert share(canvas, selection_of(canvas, stops) & wrong, wrong) > 0.8
    assert {Reason.ABRUPT_END, Reason.APART_AND_UNLIKE_BONE} <= {stop.reason for stop in stops}
    assert not (selection_of(canvas, review_stops(things, canvas.automatic, wrong)) & wrong).any()


def test_the_review_never_offers_to_add_what_is_as_dense_as_metal(mistaken):
    things, canvas = mistaken.things, mistaken.things.canvas
    missed = np.any(mistaken.missed, 0)
    density = np.where(missed, compressed(np.array(2500)), canvas.measures.density)
    canvas = replace(canvas, measures=replace(canvas.measures, density=density))
    stops = review_stops(replace(things, canvas=canvas), canvas.automatic, np.zeros_like(missed))
    assert stops and not (selection_of(canvas, stops) & missed).any()


def test_a_mask_with_errors_has_more_doubt(mistaken, masked):
    assert first_review(mistaken.things.canvas)[0] > 2 * first_review(masked.canvas)[0]


def test_learning_finds_the_like_errors_and_no_others(mistaken):
    things, canvas = mistaken.things, mistaken.things.canvas
    corrected, *others = mistaken.false
    rest = np.any(others, 0)
    found = selection_of(
        canvas, like_mistakes(things, canvas.automatic ^ corrected, corrected, corrected)
    )
    assert share(canvas, found & rest, rest) > 0.8 and share(canvas, found & ~rest, rest) < 0.1


def test_erasing_true_bone_teaches_nothing(masked, sample_labelling):
    canvas = masked.canvas
    things = Things.of(canvas, canvas.automatic)
    erased = things.under_brush(canvas.scan.to_index([sample_labelling.centres["T8"]]), 0, 3)
    assert not like_mistakes(things, canvas.automatic & ~erased, erased, erased)
