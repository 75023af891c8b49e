"""The libraries that only training and evaluation need."""

from importlib.util import find_spec

from vertebra_labeler.errors import UserError


def require_training_extra(purpose: str) -> None:
    if not (find_spec("sklearn") and find_spec("matplotlib")):
        raise UserError(
            f"{purpose} needs scikit-learn and matplotlib: install them, or this package with its "
            "[training] extra"
        )
