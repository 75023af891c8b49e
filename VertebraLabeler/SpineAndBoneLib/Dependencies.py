"""Installing PyTorch on first use. Slicer bundles everything else that the engine needs."""

import importlib
import importlib.metadata
import logging

from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError

_OLDEST_TORCH = (2, 2)


def installedTorch() -> tuple[int, ...] | None:
    """The installed torch's major and minor version, or None.

    It is read from the metadata, as importing torch would stall Slicer and lock its files.
    """
    importlib.invalidate_caches()
    try:
        return tuple(map(int, importlib.metadata.version("torch").split(".")[:2]))
    except importlib.metadata.PackageNotFoundError:
        return None


def ensureTorch() -> None:
    """Offers to install PyTorch if it is missing. Raises UserError if it is still not usable."""
    oldest = ".".join(map(str, _OLDEST_TORCH))
    if version := installedTorch():
        if version < _OLDEST_TORCH:
            raise UserError(
                _(
                    "PyTorch {version} or later is needed. Uninstall the old one in the PyTorch "
                    "Utils module, restart Slicer and try again."
                ).format(version=oldest)
            )
        return
    try:
        import PyTorchUtils
    except ImportError:
        raise UserError(
            _(
                "The PyTorch extension is missing. Install it from the Extensions Manager, "
                "restart Slicer and try again."
            )
        ) from None
    try:
        installed = PyTorchUtils.PyTorchUtilsLogic().installTorch(
            askConfirmation=True, torchVersionRequirement=f">={oldest}"
        )
    except Exception as error:
        logging.exception("Installing PyTorch failed")
        raise UserError(
            _(
                "PyTorch could not be installed. Check the internet connection and the free disk"
                " space, then try again, or install it in the PyTorch Utils module."
            )
        ) from error
    if installed is None:
        raise UserError(_("This needs PyTorch. Click again when you are ready to install it."))
