import os
import sys

import pytest


@pytest.fixture(scope="session")
def application():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        pytest.skip("needs a display: run the tests with scripts/test")
    from host.application import Application

    application = Application()
    yield application
    from SpineAndBoneLib.WorkerClient import sharedWorker

    sharedWorker().stop()


@pytest.fixture(autouse=True)
def failOnHiddenErrors(application, monkeypatch):
    """VTK and Qt print an exception from an observer or a slot, and carry on."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: errors.append(error))
    yield errors
    if errors:
        raise errors[0]


@pytest.fixture
def widgetClass():
    from VertebraLabeler import VertebraLabelerWidget

    return VertebraLabelerWidget


@pytest.fixture
def user(application, failOnHiddenErrors, monkeypatch, widgetClass):
    import slicer
    from PySide6.QtCore import QSettings

    from host.user import User

    user = User(application)
    user.module = application.openModule(widgetClass)
    user.panel, user.worker = user.module.panel, user.module.panel.logic.worker
    yield user
    slicer.mrmlScene.Clear()
    user.settle()
    monkeypatch.setattr(user.worker, "stop", lambda: None)  # The next test reuses the process.
    application.closeModule(user.module)
    QSettings().clear()


@pytest.fixture
def console(application, tmp_path, monkeypatch):
    """A user who has no module open, and works in `tmp_path`."""
    import slicer

    from host.user import User

    monkeypatch.chdir(tmp_path)
    yield User(application)
    slicer.mrmlScene.Clear()


@pytest.fixture
def volume(user):
    from samples import SAMPLE

    return user.load(SAMPLE)


@pytest.fixture
def chooseFile(monkeypatch):
    """Answers the next file dialogs."""
    from PySide6.QtWidgets import QFileDialog

    def choose(path):
        for dialog in ("getSaveFileName", "getExistingDirectory"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_arguments: str(path))

    return choose
