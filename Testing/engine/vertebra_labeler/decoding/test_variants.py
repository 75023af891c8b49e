"""Variant spines: the finding, where the doubt lies, and the numberings that are offered."""

from dataclasses import replace

import numpy as np
import pytest

from made_evidence import made_evidence, place, run_of
from vertebra_labeler.corrections import Draft
from vertebra_labeler.decoding import decode
from vertebra_labeler.shared.base.levels import Role


def doubtful(labelling):
    return [vertebra.level for vertebra in labelling.vertebrae if not vertebra.sure]


@pytest.mark.parametrize(
    ("spine", "finding", "first_doubt", "meanings"),
    [
        (
            ("C1", "S2", 12, 6),
            "25 presacral vertebrae: six lumbar.",
            "L1",
            {"5 lumbar: L6 is a lumbarised S1", "13 thoracic, 5 lumbar: L1 is a ribless T13"},
        ),
        (
            ("C1", "S2", 12, 4),
            "23 presacral vertebrae: four lumbar.",
            "T12",
            {"5 lumbar: S1 is a sacralised L5", "11 thoracic, 5 lumbar: T12 is an L1 with ribs"},
        ),
        (
            ("C1", "S2", 13, 4),
            "24 presacral vertebrae: thirteen thoracic and four lumbar.",
            "T13",
            {"5 lumbar: S1 is a sacralised L5", "12 thoracic, 5 lumbar: T13 is an L1 with ribs"},
        ),
        (
            ("T10", "S1", 12, 6),
            "Six lumbar vertebrae.",
            "T10",
            {"5 lumbar: L6 is a lumbarised S1", "5 lumbar: L1 is a ribless T12"},
        ),
        (
            ("C7", "L2", 13, 5),
            "Thirteen thoracic vertebrae.",
            "T13",
            {"12 thoracic: T13 is an L1 with ribs"},
        ),
        (
            ("C7", "L2", 11, 5),
            "Eleven thoracic vertebrae.",
            "L1",
            {"12 thoracic: L1 is a ribless T12"},
        ),
    ],
)
def test_a_variant_is_stated_and_doubted_only_where_its_numberings_differ(
    spine, finding, first_doubt, meanings
):
    draft = Draft.start(made_evidence(*spine))
    labelling = draft.labelling
    assert labelling.finding == finding
    assert finding in labelling.summary()
    assert doubtful(labelling) == run_of(first_doubt, *spine[1:])
    assert sum(numbering.probability for numbering in labelling.numberings) <= 1 + 1e-9
    present, *others = labelling.numberings
    assert list(present.centres) == run_of(*spine)
    assert {other.meaning for other in others} == meanings
    for numbering in labelling.numberings:
        confirmed = draft.confirmed(numbering).labelling
        assert list(confirmed.centres) == list(numbering.centres)
        assert confirmed.counts == numbering.counts
        assert (doubtful(confirmed), confirmed.numberings) == ([], ())


def test_a_confirmation_is_stored_and_lasts_until_a_name_changes():
    draft = Draft.start(made_evidence("T4", "T9"))
    confirmed = draft.confirmed(draft.labelling.numberings[0])
    assert Draft.from_json(confirmed.to_json(), draft.evidence) == confirmed
    assert doubtful(confirmed.moved("T5", place(1.1)).labelling) == []
    against_the_ribs = Draft.start(made_evidence("T9", "L2")).shifted(1)
    confirmed = against_the_ribs.confirmed(against_the_ribs.labelling.numberings[0])
    assert doubtful(confirmed.labelling) == []
    assert len(doubtful(confirmed.shifted(1).labelling)) == 5


def test_a_usual_spine_has_no_finding_and_offers_nothing():
    labelling = decode(made_evidence("C1", "S2"))
    assert (labelling.finding, labelling.numberings, labelling.alternative) == ("", (), None)


@pytest.mark.parametrize(
    ("run", "basis"),
    [
        (("L2", "S2"), "the sacrum, assuming five lumbar vertebrae"),
        (("T9", "L3"), "the last rib, assuming twelve thoracic vertebrae"),
        (("C6", "T5"), "the first rib, assuming seven cervical vertebrae"),
        (("T11", "S1"), "the last rib and the sacrum, assuming twelve thoracic vertebrae"),
        (("C1", "C6"), "the dens"),
        (("C7", "L1"), "the first rib and the last rib"),
    ],
)
def test_a_count_says_what_it_assumes(run, basis):
    assert f"Counted from {basis}." in decode(made_evidence(*run)).summary()


def test_a_declared_count_is_no_longer_assumed():
    labelling = Draft.start(made_evidence("L2", "S2")).declared(None, 4).labelling
    assert list(labelling.centres) == run_of("L1", "S2", lumbar=4)
    assert labelling.remarks() == ["Four lumbar vertebrae.", "Counted from the sacrum."]


def test_a_stray_anchor_casts_no_doubt_beyond_two_that_agree():
    evidence = made_evidence("C1", "L4")
    roles = evidence.roles.copy()
    roles[np.abs(evidence.points[:, 2] - place(21)[2]) < 12] = np.eye(len(Role))[Role.AXIS]
    labelling = decode(replace(evidence, roles=roles))
    assert labelling.anchor_disagrees
    assert doubtful(labelling) == run_of("L1", "L4")
