import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bone_masking.painting import making
from bone_masking.painting.canvas import NO_PROBE, Canvas
from bone_masking.painting.canvas_file import canvas_from_text, canvas_to_text, read_whole_canvas
from bone_masking.painting.covering import dilated
from bone_masking.painting.dense_levels import Kind
from bone_masking.painting.labels import present_labels, without_edits
from bone_masking.painting.review import first_review
from bone_masking.painting.snapshot import Snapshot
from bone_masking.painting.things import Things
from bone_masking.painting.tiling import Tiling
from bone_masking.supervoxels.channels import NO_BONE, Channels
from bone_masking.supervoxels.grid import slices_of, working_scan
from bone_masking.supervoxels.partition import candidates, partition
from vertebra_labeler.shared.base.volume import Volume

shapes = st.tuples(*[st.integers(2, 12)] * 3)


def reader(mask):
    return lambda indices: mask[tuple(indices.T)]


def test_the_models_supervoxels_own_just_the_voxels_of_its_mask(masked):
    piece = masked.canvas.piece(masked.canvas.automatic)
    assert np.array_equal(piece.indices(), np.argwhere(masked.mask))
    assert np.array_equal(
        present_labels(masked.canvas, reader(masked.mask)), masked.canvas.automatic
    )


def test_a_voxel_that_was_edited_is_spared(masked):
    canvas, mask = masked.canvas, masked.mask.copy()
    piece = canvas.piece(canvas.automatic)
    mask[tuple(piece.indices()[::50].T)] = False
    spared = without_edits(piece, reader(mask), canvas.in_automatic)
    assert np.array_equal(spared.indices(), np.argwhere(mask))


@given(shapes, st.integers(0, 99))
def test_a_snapshot_gives_back_its_voxels_but_only_for_its_own_scan(shape, seed):
    random = np.random.default_rng(seed)
    labels, start = random.integers(3, size=shape), random.integers(9, size=3)
    scan = np.pad(labels, np.c_[start, (2, 2, 9)])
    text = Snapshot.of(labels, 2, start).to_text(scan)
    everywhere = np.argwhere(scan >= 0)
    assert np.array_equal(Snapshot.from_text(text, scan).read(everywhere), scan.ravel() == 2)
    assert Snapshot.from_text(text, scan + 1) is None


def test_each_box_just_holds_its_supervoxel(mistaken):
    canvas = mistaken.things.canvas
    boxes = [slices_of(*box) for box in canvas.boxes]
    assert boxes == ndimage.find_objects(canvas.labels + 1)


def test_tracing_changes_no_voxel_of_the_mask(mistaken):
    canvas = mistaken.things.canvas
    assert len(canvas.traced) > 100
    assert np.array_equal(canvas.piece(canvas.automatic).indices(), np.argwhere(mistaken.mask))


def test_tracing_keeps_missed_bone_from_spilling_over_its_edge(mistaken, masked, block):
    missed, (parsed, decision) = masked.mask & ~mistaken.mask, mistaken.seeded
    beside = ndimage.binary_dilation(missed, iterations=2) & ~masked.mask

    def mended_and_spilt(things):
        taken = tuple(things.canvas.piece(things.kinds == Kind.MISSED).indices().T)
        return missed[taken].sum() / missed.sum(), beside[taken].sum() / missed.sum()

    plain = Canvas.on(block, Tiling.of(block, parsed.channels, parsed.supervoxels, decision))
    mended, spilt = mended_and_spilt(mistaken.things)
    assert mended > 0.8 and spilt < 0.75 * mended_and_spilt(Things.of(plain, plain.automatic))[1]


def test_text_gives_back_the_same_canvas(mistaken, block):
    canvas = mistaken.things.canvas
    again = canvas_from_text(canvas_to_text(canvas), block.voxels)
    assert (again.identity, again.model) == (canvas.identity, canvas.model)
    assert np.array_equal(again.labels, canvas.labels)
    assert np.array_equal(again.traced, canvas.traced)
    for name, values in canvas.measures.arrays().items():
        assert np.array_equal(again.measures.arrays()[name], values)


def test_a_finished_mask_hands_its_parse_on_but_only_for_that_scan(
    masked, block, tmp_path, monkeypatch
):
    masker = masked.masker
    monkeypatch.setattr(masker, "parse", lambda _working: 1 / 0)
    making.start_canvas(block, masked.decided, masker)
    paths = making.write_canvas(lambda _fraction: None, block, masker, tmp_path)
    assert read_whole_canvas(paths["whole"], block.voxels).identity == masked.canvas.identity

    making.start_canvas(block, masked.decided, masker)
    other = block.with_voxels(block.voxels + 1)
    with pytest.raises(ZeroDivisionError):
        making.write_canvas(lambda _fraction: None, other, masker, tmp_path)


@given(shapes, st.integers(0, 99))
def test_dilating_agrees_with_scipy(shape, seed):
    mask = np.random.default_rng(seed).random(shape) < 0.05
    assert np.array_equal(dilated(mask), ndimage.maximum_filter(mask, 3))


@given(shapes, st.sampled_from([-1000, 30, 600]), st.sampled_from([0, 80, 900]), st.booleans())
def test_any_small_scan_is_wholly_covered_and_can_be_reviewed(shape, level, noise, is_bone):
    voxels = np.random.default_rng(0).normal(level, noise, shape).astype(np.int16)
    scan = Volume.axial(voxels, 2.0, (0, 0, 0))
    working = working_scan(scan)
    channels = Channels(working, np.full(working.shape, NO_BONE))
    found = partition(channels, candidates(channels))
    decision = np.full(found.count, 5.0 if is_bone else -5.0), np.full(found.count, is_bone)
    canvas = Canvas.build(scan, channels, found, decision)
    assert canvas.piece(np.ones(canvas.count, bool)).mask.sum() == voxels.size
    probed = np.flatnonzero(canvas.probes != NO_PROBE)
    assert np.array_equal(canvas.owners(canvas.probe_indices(probed)), probed)
    assert 0 <= first_review(canvas)[0] <= 1
