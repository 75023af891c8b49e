"""The shipped weights on real scans."""

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from samples import SAMPLE_LEVELS
from vertebra_labeler import label_vertebrae
from vertebra_labeler.errors import UserError
from vertebra_labeler.evaluation.run import evaluate_corpus
from vertebra_labeler.evaluation.stress import stressed
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.nets import loading


def assert_same_centres(found, expected, millimetres):
    for level in SAMPLE_LEVELS:
        assert np.linalg.norm(found[level] - expected[level]) < millimetres, level


def test_the_sample_is_labelled_in_the_right_place(sample_labelling):
    assert set(SAMPLE_LEVELS) <= set(sample_labelling.centres) <= {"C6", *SAMPLE_LEVELS, "L3"}
    for level, centre in {"T1": (-4, 21, -39), "T7": (1, 79, -141), "L1": (24, 40, -281)}.items():
        assert np.linalg.norm(sample_labelling.centres[level] - centre) < 3.5
    assert sample_labelling.anchors == ("first rib", "last rib")
    assert all(v.sure for v in sample_labelling.vertebrae if v.level in SAMPLE_LEVELS)


def test_the_function_takes_an_image_with_other_axes_and_nan_padding(sample, sample_labelling):
    voxels = np.where(sample.voxels <= -1000, np.nan, sample.voxels)
    image = sitk.DICOMOrient(to_image(sample.with_voxels(voxels)), "PIR")
    assert_same_centres(label_vertebrae(image, device="cpu").centres, sample_labelling.centres, 0.1)


def test_precision_does_not_change_the_labels(sample, sample_labelling):
    exact = Labeller(device="cpu", reduced_precision=False).label(sample)
    assert_same_centres(exact.centres, sample_labelling.centres, 0.5)


def test_the_localisers_box_holds_the_spine_and_little_else(labeller, sample, sample_labelling):
    low, high = labeller.find_spine(sample).box()
    centres = np.array(list(sample_labelling.centres.values()))
    assert ((low < centres) & (centres < high)).all()
    assert high[0] - low[0] < 120


@pytest.mark.parametrize("stop", [(999, 110, 999), (999, 999, 70), (999, 3, 3)])
def test_the_chest_without_its_spine_gets_no_label(labeller, sample, stop):
    assert labeller.label(sample.cropped((0, 0, 0), stop)).summary() == "No spine found."


@pytest.mark.parametrize(
    ("signs", "fault"),
    [
        ((1, 1, -1), "upside down"),
        ((-1, -1, 1), "back to front"),
        ((1, -1, -1), "upside down and back to front"),
    ],
)
def test_a_wrong_header_is_named_and_nothing_is_sure(
    labeller, sample, sample_labelling, signs, fault
):
    labelling = labeller.label(
        Volume(sample.voxels, np.diag([*signs, 1]) @ sample.affine).reoriented()
    )
    assert labelling.header_fault == fault
    assert not any(vertebra.sure for vertebra in labelling.vertebrae)
    assert_same_centres(
        {k: v * signs for k, v in labelling.centres.items()}, sample_labelling.centres, 3
    )


def test_altered_copies_of_the_sample_keep_their_names(labeller, sample, sample_labelling):
    wrong, names = [], set()
    for name, altered in stressed(sample, sample_labelling.centres, seed=0):
        names.add(name)
        labelling = labeller.label(altered.scan)
        score = altered.score(labelling)
        if name in ("front half", "blanked band"):  # Levels beyond the gap may be missed.
            assert all(p.is_right or not p.sure for p in score.points), name
            assert not any(p.is_false for p in score.points), name
        elif not (labelling.is_estimate or score.wholly_right):
            wrong.append(name)
    assert {"spliced T13", "spliced eleven thoracic", "lying on one side"} <= names
    assert wrong == []


def test_a_gpu_that_runs_out_of_memory_hands_over_to_the_cpu(sample, sample_labelling, monkeypatch):
    prepare = loading.for_inference

    def full_gpu(network, device, dtype):
        if device.type == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return prepare(network, device, dtype)

    monkeypatch.setattr(loading, "for_inference", full_gpu)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _device: (8, 0))
    assert Labeller().label(sample) == sample_labelling
    with pytest.raises(torch.cuda.OutOfMemoryError):
        Labeller(device="cuda").label(sample)


def test_a_device_that_is_absent_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="not available"):
        Labeller(device="cuda")


def test_the_validation_split_meets_the_bars(corpus):
    report = evaluate_corpus(corpus, device="cpu")
    figures = report["figures"]["all"]
    assert figures["scans"] == 12
    assert figures["scans_wholly_right"] >= 11
    assert figures["identified_percent"] >= 98
    assert figures["distance_identified_mm"] <= 3
    assert figures["false_points_percent"] < 1
    assert figures["sure_but_wrong_percent"] < 1
    assert list(report["labels_on_scans_without_a_spine"].values()) == [0] * 4
