import random

import pytest

from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.errors import UserError
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs.markups import write_markups
from vertebra_labeler.shared.base.corpus import NO_FOLD, list_cases
from vertebra_labeler.shared.base.levels import ALL_LEVELS


def add_case(corpus, path, level=None, sure=True, bone=False):
    folder = corpus / path
    folder.mkdir(parents=True)
    (folder / ("vertebrae.nii.gz" if folder.parent.name == "shapes" else "ct.nii.gz")).touch()
    if level:
        write_markups(
            folder / "centres.mrk.json", Labelling((Vertebra(level, (0, 0, 0), 0.5, sure),))
        )
    if bone:
        (folder / "bone.nii.gz").touch()


@pytest.mark.parametrize("seed", range(10))
def test_no_subject_is_in_two_folds_whatever_its_groups(tmp_path, seed):
    draw = random.Random(seed)
    rows = ["case,split,subject"]
    for number in range(20):
        group = draw.choice(["scans", "limbs", "shapes"])
        level = draw.choice([None, *ALL_LEVELS[::9]]) if group == "scans" else None
        add_case(tmp_path, f"{group}/{number}", level)
        rows.append(f"{number},train,patient {draw.randrange(8)}")
    (tmp_path / "cases.csv").write_text("\n".join(rows))
    cases = list_cases(tmp_path)
    assert len({(case.subject, case.fold) for case in cases}) == len({c.subject for c in cases})
    assert all(case.fold != NO_FOLD for case in cases if case.group != "shapes")


def test_folders_of_one_name_are_one_subject(tmp_path):
    for path in ("limbs/a", "limbs/b", "shapes/b"):
        add_case(tmp_path, path)
    add_case(tmp_path, "scans/b", "L1")
    (tmp_path / "cases.csv").write_text("case,split\nb,validation")
    places = [(case.split, case.fold) for case in list_cases(tmp_path) if case.name == "b"]
    assert places == [("validation", 1)] * 3


def test_an_unlisted_case_follows_the_subject_that_it_is_named_after(tmp_path):
    add_case(tmp_path, "scans/a", "L1")
    add_case(tmp_path, "limbs/a-knee")
    (tmp_path / "cases.csv").write_text("case,split,subject\na-knee,test,a")
    assert [case.split for case in list_cases(tmp_path)] == ["test", "test"]


def test_a_case_cannot_leave_the_split_of_the_subject_that_it_is_named_after(tmp_path):
    add_case(tmp_path, "scans/a", "L1")
    add_case(tmp_path, "limbs/a-knee")
    (tmp_path / "cases.csv").write_text("case,split,subject\na,train,\na-knee,test,a")
    with pytest.raises(UserError, match="subject a has cases in two splits"):
        list_cases(tmp_path)


@pytest.mark.parametrize(
    ("row", "trusted"), [("", False), ("a,train,", False), ("a,train,y", True)]
)
def test_a_doubted_name_is_trusted_only_if_the_table_says_so(tmp_path, row, trusted):
    add_case(tmp_path, "scans/a", "L1", sure=False, bone=True)
    (tmp_path / "cases.csv").write_text(f"case,split,levels_sure\n{row}")
    assert [case.levels_sure for case in list_cases(tmp_path)] == [trusted]


def test_a_case_with_only_a_bone_mask_changes_nothing_for_the_labeller(tmp_path):
    for name in "bcd":
        add_case(tmp_path, f"scans/{name}", "L1")
    before = list_sources(tmp_path)
    add_case(tmp_path, "scans/a", bone=True)
    assert [case.name for case in list_cases(tmp_path)] == list("abcd")
    assert list_sources(tmp_path) == before
