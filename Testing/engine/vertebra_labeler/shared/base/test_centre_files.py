import json

import pytest

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.centre_files import read_landmarks


def verse(coordinate):
    points = [{"label": 20, "X": 1, "Y": 2, "Z": 3}, {"label": 21, "X": 1, "Y": coordinate, "Z": 3}]
    return json.dumps([{"direction": ["L", "P", "S"]}, *points])


@pytest.mark.parametrize("coordinate", [None, float("nan")])
def test_a_verse_point_that_is_not_placed_is_passed_over(small, tmp_path, coordinate):
    (tmp_path / "ctd.json").write_text(verse(coordinate))
    assert list(read_landmarks(tmp_path / "ctd.json", small)) == ["L1"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("ctd.json", verse(float("inf")), "label 21 is infinite"),
        ("points.lml", "200 L1_center 1 nan 3 0 0 0", "L1 is not three numbers"),
    ],
)
def test_a_coordinate_that_is_not_finite_is_refused(small, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=cause):
        read_landmarks(tmp_path / name, small)
