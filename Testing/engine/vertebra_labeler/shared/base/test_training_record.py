import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vertebra_labeler.detection.model import NETWORKS, SHIPPED_MODEL
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import Case, centres_of
from vertebra_labeler.shared.base.levels import MAP_LEVELS
from vertebra_labeler.shared.base.model_files import write_part
from vertebra_labeler.shared.base.training_record import learnt_cases, seen_subjects, write_record


def spine(pitch=25, levels=MAP_LEVELS[7:19]):
    return {level: np.array([0.0, 40, -pitch * rank]) for rank, level in enumerate(levels)}


def save_model(folder):
    write_part(folder, "net", {"trained_on": ["a"]}, {}, "F16")
    write_record(folder, "net", [("a", spine())])
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"))


def is_seen(model, centres, name="a", subject=""):
    case = Case(name, "scans", "validation", True, 1, subject)
    return seen_subjects(model, [case], lambda _case: centres) == {case.subject}


@given(st.integers(0, 10_000), st.integers(0, 8))
def test_a_scan_is_known_again_when_moved_cropped_and_marked_anew(model, seed, first):
    random = np.random.default_rng(seed)
    origin = random.normal(0, 300, 3)
    marks = {level: point + origin + random.normal(0, 1.5, 3) for level, point in spine().items()}
    assert is_seen(model, dict(list(marks.items())[first:]))


@pytest.mark.parametrize("centres", [spine(pitch=22), spine(levels=MAP_LEVELS[:8])])
def test_another_patient_of_the_same_name_is_not_taken_for_it(model, centres):
    assert not is_seen(model, centres)


def test_a_namesake_that_cannot_be_told_apart_counts_as_seen(model):
    assert is_seen(model, {})


def test_a_case_is_known_by_its_subjects_name(model):
    assert is_seen(model, spine(), "sub-a_dir-ax", "a")


def test_another_name_is_another_case(model):
    assert not is_seen(model, spine(), "b")


def test_a_damaged_record_is_named(tmp_path):
    (save_model(tmp_path) / "net.cases.json").write_text("{")
    with pytest.raises(UserError, match="damaged"):
        is_seen(tmp_path, spine())


@pytest.mark.parametrize("part", NETWORKS)
def test_the_shipped_record_has_the_cases_of_the_shipped_weights(part):
    recorded = json.loads((SHIPPED_MODEL / f"{part}.cases.json").read_bytes())["cases"]
    names = json.loads((SHIPPED_MODEL / f"{part}.json").read_bytes())["trained_on"]
    assert [case["name"] for case in recorded] == names


def test_the_shipped_model_knows_each_scan_that_it_learnt_from(corpus):
    names = {name for part in NETWORKS for name, _ in learnt_cases(SHIPPED_MODEL, part)}
    cases = [Case(f.name, "scans", "train", True, 1) for f in (corpus / "scans").iterdir()]
    seen = seen_subjects(SHIPPED_MODEL, cases, lambda case: centres_of(case.folder(corpus)))
    assert seen == names & {case.name for case in cases} and len(seen) == 62
