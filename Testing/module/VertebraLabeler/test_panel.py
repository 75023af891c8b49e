"""The panel as a whole: its size, its keys and its messages."""

import slicer
from PySide6.QtGui import QKeySequence

from host.user import points
from made_evidence import made_evidence

LAPTOP_PANEL = (500, 450)  # What desktop Slicer leaves of a screen of 1366 x 768.
COLLAPSED_SECTION = 30


def test_it_fits_a_laptop_and_gives_spare_height_to_the_table(user, volume, labelWith):
    labelWith(made_evidence("C1", "S2", lumbar=6))  # It has the longest summary, and more buttons.
    user.select("L6")
    content = user.widget("VertebraLabeler")
    assert content.minimumSizeHint().width() <= LAPTOP_PANEL[0]
    least = content.layout().minimumHeightForWidth(LAPTOP_PANEL[0])
    assert least + COLLAPSED_SECTION <= LAPTOP_PANEL[1]
    assert user.widget("levels").height() > 0.4 * content.height()


def test_the_keys_work_after_reload(user, labelled):
    user.module = user.application.reloadModule(user.module)
    user.click("shiftDown")
    shifted = list(points())
    user.press(QKeySequence("Ctrl+Z"))
    assert list(points()) == list(labelled)
    user.press(QKeySequence("Ctrl+Shift+Z"))
    assert list(points()) == shifted


def test_closing_the_scene_clears_the_message(user, labelled):
    user.rename("T4", "T5")
    user.rename("T7", "T6")
    assert user.message()
    slicer.mrmlScene.Clear()
    user.settle()
    assert not user.message()


def test_after_review_no_level_is_left_to_check(user, labelled):
    user.rename("T6", "C3")
    sagittal = user.application.views["Yellow"]
    assert "Levels to check" in user.widget("summary").text() and "T1?" in sagittal.texts()
    user.click("reviewed")
    assert "check" not in user.widget("summary").text() + str(user.table())
    assert "T1" in sagittal.texts()
