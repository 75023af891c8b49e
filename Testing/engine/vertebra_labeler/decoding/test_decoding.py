import itertools
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_evidence import made_evidence, place, run_of
from vertebra_labeler.constraints import Constraints, Pin
from vertebra_labeler.decoding import decode
from vertebra_labeler.decoding.lattice import IMPOSSIBLE, Lattice
from vertebra_labeler.decoding.spine_states import State
from vertebra_labeler.errors import ConstraintError, UserError
from vertebra_labeler.evidence import Evidence, outer_product_profile
from vertebra_labeler.shared.base.levels import Role, counts_of

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize(("thoracic", "lumbar"), [*itertools.product((11, 12, 13), (4, 5, 6))])
def test_counts_are_read_from_the_anchors(thoracic, lumbar):
    labelling = decode(made_evidence("C1", "S2", thoracic, lumbar))
    assert list(labelling.centres) == run_of("C1", "S2", thoracic, lumbar)
    assert labelling.anchors == ("dens", "first rib", "last rib", "sacrum")
    for index, vertebra in enumerate(labelling.vertebrae):
        assert vertebra.position == pytest.approx(place(index), abs=0.4)
    assert labelling.counts == (thoracic, lumbar)
    assert all(v.sure for v in labelling.vertebrae) == ((thoracic, lumbar) == (12, 5))


@pytest.mark.parametrize(
    ("seen", "counts", "expected"),
    [(("T4", "L2"), (13, 5), ("T3", "L2")), (("L2", "S2"), (12, 6), ("L1", "S2"))],
)
def test_a_variant_is_not_invented_from_one_anchor(seen, counts, expected):
    assert list(decode(made_evidence(*seen, *counts)).centres) == run_of(*expected)


def test_spacing_fills_in_a_faint_vertebra():
    labelling = decode(made_evidence("C6", "L2", faint=["T6"]))
    assert list(labelling.centres) == run_of("C6", "L2")
    assert labelling.centres["T6"] == pytest.approx(place(7), abs=2)


def test_a_scan_without_an_anchor_is_an_estimate_however_clear_its_level_maps():
    labelling = decode(made_evidence("T3", "T10"))
    assert list(labelling.centres) == run_of("T3", "T10")
    assert labelling.is_estimate
    assert not any(vertebra.sure for vertebra in labelling.vertebrae)


def test_an_ambiguous_last_rib_gives_doubt_and_the_other_numbering():
    one, other = (made_evidence(*run, vague_levels=True) for run in (("T9", "L3"), ("T8", "L2")))
    labelling = decode(replace(one, roles=0.55 * one.roles + 0.45 * other.roles))
    assert list(labelling.centres) == run_of("T9", "L3")
    assert not any(vertebra.sure for vertebra in labelling.vertebrae)
    assert list(labelling.alternative.centres) == run_of("T8", "L2")
    assert 0.3 < labelling.alternative.probability < 0.5


def test_anchors_that_no_spine_can_reconcile_leave_nothing_sure():
    labelling = decode(made_evidence("T9", "S2", lumbar=3))
    assert not any(vertebra.sure for vertebra in labelling.vertebrae)
    assert labelling.alternative.centres.keys() != labelling.centres.keys()


def test_a_pinned_name_renumbers_the_rest():
    evidence = made_evidence("T4", "T9", vague_levels=True)
    labelling = decode(evidence, Constraints(pins=(Pin(place(2), "T8"),)))
    assert list(labelling.centres) == run_of("T6", "T11")
    assert labelling.vertebrae[2].position == place(2)
    assert all(vertebra.sure for vertebra in labelling.vertebrae)


def test_no_vertebra_here_is_obeyed():
    labelling = decode(made_evidence("C1", "T4"), Constraints(no_vertebra=(place(9),)))
    assert list(labelling.centres) == run_of("C1", "T3")
    assert labelling.centres["T3"] == pytest.approx(place(10), abs=1)


def test_contradictory_pins_are_refused():
    pins = Pin(place(1), "T9"), Pin(place(3), "T5")
    with pytest.raises(ConstraintError):
        decode(made_evidence("T4", "T9"), Constraints(pins=pins))


@given(seeds)
def test_any_evidence_gives_a_possible_spine_that_keeps_its_pin(seed):
    random = np.random.default_rng(seed)
    clean = made_evidence("T1", "T10")
    rows = len(clean.points)
    evidence = replace(
        clean,
        centre=random.normal(-1, 3, rows),
        pitch=random.uniform(15, 35, rows),
        roles=random.dirichlet(np.full(len(Role), 0.2), rows),
        levels=random.random(clean.levels.shape),
    )
    pin = Pin(place(int(random.integers(10))), str(random.choice(run_of("C1", "S2", 13, 6))))
    labelling = decode(evidence, Constraints(pins=(pin,)))
    levels = list(labelling.centres)
    counts = 13 if "T13" in levels else counts_of(levels)[0], counts_of(levels)[1]
    assert levels == run_of(levels[0], levels[-1], *counts)
    assert tuple(labelling.centres[pin.level]) == pin.position
    assert (np.diff([vertebra.position[2] for vertebra in labelling.vertebrae]) < 0).all()
    assert all(0 <= vertebra.confidence <= 1 for vertebra in labelling.vertebrae)


@given(seeds)
def test_the_lattice_agrees_with_trying_every_path(seed):
    random = np.random.default_rng(seed)
    parents = [(), (0,), (0,), (1, 2)]
    states = [State("", None, above, random.normal(), 0, 0) for above in parents]
    nodes, first, last = random.normal(0, 2, (3, 4, 5))
    steps = random.normal(size=(2, 5))
    steps[0, :1] = steps[1, :2] = IMPOSSIBLE
    scores = {((s, c),): first[s, c] + nodes[s, c] for s in range(4) for c in range(5)}
    for path in (queue := list(scores)):
        above, earlier = path[-1]
        for s, c in itertools.product(range(4), range(earlier + 1, min(earlier + 3, 5))):
            if above in parents[s]:
                queue.append((*path, (s, c)))
                scores[queue[-1]] = (
                    scores[path] + states[s].enter + steps[c - earlier - 1, c] + nodes[s, c]
                )
    weights = {path: np.exp(score + last[path[-1]]) for path, score in scores.items()}
    expected = np.zeros((4, 5))
    for path, weight in weights.items():
        expected[tuple(np.transpose(path))] += weight / sum(weights.values())

    lattice = Lattice(states, nodes, steps, first, last)
    assert tuple(lattice.best_path()) == max(weights, key=weights.get)
    np.testing.assert_allclose(lattice.marginals(), expected, atol=1e-9)


@given(seeds, st.sampled_from([0, 0.3, 0.9]))
def test_the_profile_is_the_maximum_of_the_thresholded_outer_product(seed, threshold):
    sagittal, coronal = np.random.default_rng(seed).normal(0, 0.5, (2, 6, 5, 3))
    kept = [np.where(view > threshold, view, 0) for view in (sagittal, coronal)]
    volume = np.einsum("ryl,rxl->ryxl", *kept)
    np.testing.assert_allclose(
        outer_product_profile(sagittal, coronal, threshold), volume.max((1, 2))
    )


def test_stored_evidence_decodes_without_torch():
    script = """
import sys
from vertebra_labeler.corrections import Draft
from vertebra_labeler.evidence import Evidence
draft = Draft.start(Evidence.from_json(sys.stdin.read())).renamed("L1", "L2")
print(*draft.labelling.centres, "torch" in sys.modules)
"""
    stored = made_evidence("T11", "L2").to_json()
    output = subprocess.check_output([sys.executable, "-c", script], input=stored, text=True)
    assert output.split() == ["T12", "L1", "L2", "L3", "False"]


def test_evidence_from_a_later_version_is_refused():
    with pytest.raises(UserError, match="newer version"):
        Evidence.from_json('{"format": 3}')
