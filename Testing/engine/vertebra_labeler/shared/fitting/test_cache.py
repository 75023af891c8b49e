import json

import numpy as np
import pytest

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.fitting.cache import CachedCase, arrays_of, read_cases, write_cases


def cached(number):
    scan = Volume.axial(np.full((2, 2, 2), number, np.uint8), 1.5, (number, 0, 0))
    case = Case(f"case {number}", "scans", "train", True, 1, "patient")
    return CachedCase(case, {"L1": np.arange(3.0)}, arrays_of(scan=scan, mask=None), {"by": "a"})


@pytest.mark.parametrize(("kind", "count"), [("examples", 12), (None, 1)])
def test_cases_come_back_as_they_were_written(tmp_path, kind, count):
    cases = [cached(number) for number in range(count)]
    write_cases(tmp_path / "a.npz", kind, cases)
    np.testing.assert_equal(read_cases(tmp_path / "a.npz", kind, vars, ""), list(map(vars, cases)))


def test_one_case_is_stored_without_a_number(tmp_path):
    write_cases(tmp_path / "a.npz", None, [cached(0)])
    with np.load(tmp_path / "a.npz") as arrays:
        assert sorted(arrays) == ["index", "scan", "scan.affine"]
        assert json.loads(str(arrays["index"]))["case"]["name"] == "case 0"


@pytest.mark.parametrize(("kind", "volume"), [("boneExamples", "scan"), ("examples", "mask")])
def test_a_cache_of_another_kind_or_without_a_volume_is_refused(tmp_path, kind, volume):
    write_cases(tmp_path / "a.npz", "examples", [cached(0)])
    with pytest.raises(UserError, match="not a cache"):
        read_cases(tmp_path / "a.npz", kind, lambda case: case.volume(volume), "not a cache")
