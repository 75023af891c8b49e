import pytest

from vertebra_labeler.errors import UserError
from vertebra_labeler.paper.settings import PaperSettings
from vertebra_labeler.shared.fitting.settings import changed


@pytest.mark.parametrize(
    ("name", "value", "demand"),
    [
        ("steps", 0, "above 0"),
        ("steps", True, "whole number"),
        ("seed", -1, "whole number from 0"),
        ("seed", 1e30, "whole number"),
        ("learning_rate", float("nan"), "a number"),
        ("learning_rate", float("inf"), "a number"),
        ("learning_rate", "0.1", "a number"),
        ("frozen_norm", 1, "true or false"),
        ("schedule", ["linear"], '"linear" or "stepped"'),
        ("adversary_pool", True, "1 or 2 or 4"),
        ("dropout", 1, "under 1"),
        ("slabs", 0, "above 0"),
        ("columns", 0, "multiple of 32"),
    ],
)
def test_a_bad_setting_is_refused_with_what_it_must_be(name, value, demand):
    with pytest.raises(UserError, match=f"{name} cannot be .*{demand}"):
        changed(PaperSettings(), {name: value})
