"""The libraries that only some features need."""

from importlib.util import find_spec

from vertebra_labeler.errors import UserError

_DISTRIBUTIONS = {"sklearn": "scikit-learn", "vtkmodules": "vtk"}


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raises `UserError`, naming the pip extra to install, if any of the modules is missing."""
    if missing := [_DISTRIBUTIONS.get(name, name) for name in modules if not find_spec(name)]:
        raise UserError(
            f"{purpose} needs {' and '.join(missing)}: install this package with its [{extra}] "
            "extra"
        )
