"""Works the panel and the views as a person does: with the mouse and the keyboard."""

import re
import time

import numpy as np
import slicer
from PySide6 import QtWidgets
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest

_WHEEL_NOTCH = 120


class User:
    def __init__(self, application):
        self.application = application

    def widget(self, name):
        return self.application.modulePanel.findChild(QtWidgets.QWidget, name)

    def settle(self):
        for _ in range(3):
            self.application.processEvents()

    def waitUntil(self, condition, seconds=120, processEvents=True):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "Timed out"
            time.sleep(0.003)
            if processEvents:
                self.application.processEvents()
        if processEvents:
            self.settle()

    def click(self, name):
        self.settle()
        widget = self.widget(name)
        assert widget.isVisible() and widget.isEnabled(), f"{name} cannot be clicked"
        QTest.mouseClick(widget, Qt.LeftButton, pos=QPoint(8, widget.height() // 2))
        self.settle()

    def waitForJob(self):
        self.waitUntil(lambda: not self.widget("cancel").isVisible())

    def label(self):
        self.click("label")
        self.waitForJob()

    def waitForNumbers(self):
        self.settle()
        self.waitUntil(lambda: self.widget("findings").text() != "Measuring...")

    def numberings(self):
        """The buttons that confirm a numbering, by their texts."""
        buttons = self.widget("numberings").findChildren(QtWidgets.QPushButton)
        return {button.text(): button for button in buttons if button.isVisible()}

    def confirm(self, text):
        QTest.mouseClick(self.numberings()[text], Qt.LeftButton)
        self.settle()

    def choose(self, name, text):
        button = self.widget(name)
        assert button.isVisible() and button.isEnabled()
        menu = button.menu()
        (action,) = (action for action in menu.actions() if action.text() == text)
        menu.popup(button.mapToGlobal(QPoint()))
        QTest.mouseClick(menu, Qt.LeftButton, pos=menu.actionGeometry(action).center())
        self.settle()

    def press(self, keys):
        self.application.window.activateWindow()
        QTest.qWaitForWindowActive(self.application.window)
        QTest.keySequence(self.application.window, keys)
        self.settle()

    def table(self):
        """Each level's confidence and pins, as shown."""
        notes = self.column("Notes")
        return {
            level: [confidence, ", ".join(re.findall(r"(\w+) pinned", notes[level]))]
            for level, confidence in self.column("Confidence").items()
        }

    def cells(self, heading):
        """Each level's item in one column of the table."""
        table = self.widget("levels")
        headings = [table.horizontalHeaderItem(i).text() for i in range(table.columnCount())]
        levels, wanted = headings.index("Level"), headings.index(heading)
        rows = range(table.rowCount())
        return {table.item(row, levels).text(): table.item(row, wanted) for row in rows}

    def column(self, heading):
        return {level: item.text() for level, item in self.cells(heading).items()}

    def select(self, level):
        """By a click on its strip of the straightened spine."""
        table = self.widget("levels")
        item = self.cells("Straightened")[level]
        table.scrollToItem(item)
        QTest.mouseClick(table.viewport(), Qt.LeftButton, pos=table.visualItemRect(item).center())
        self.settle()

    def rename(self, level, name):
        self.select(level)
        self.choose("rename", name)

    def message(self):
        return self.widget("message").text()

    def hover(self, point, view=None):
        view = view or self.application.views["Yellow"]
        if view is not self.application.threeDView:
            view.node.JumpSliceByOffsetting(*point)
        QTest.mouseMove(view, view.pointAt(point) + QPoint(1, 0))
        QTest.mouseMove(view, view.pointAt(point))
        self.settle()
        return view

    def turnWheel(self, view, point, notches, keys=Qt.NoModifier):
        """Over a RAS point. Positive notches turn it away from the user."""
        at = QPointF(view.pointAt(point))
        turn = QPoint(0, _WHEEL_NOTCH if notches > 0 else -_WHEEL_NOTCH)
        for _ in range(abs(notches)):
            event = QWheelEvent(at, at, QPoint(), turn, Qt.NoButton, keys, Qt.NoScrollPhase, False)
            QtWidgets.QApplication.sendEvent(view, event)
        self.settle()

    def drag(self, start, end=None, keys=Qt.NoModifier, view=None):
        """Between RAS points, by default in the sagittal view. Without `end`, a click."""
        view = self.hover(start, view)
        path = [
            view.pointAt(point) for point in np.linspace(start, start if end is None else end, 4)
        ]
        QTest.mousePress(view, Qt.LeftButton, keys, path[0])
        for point in path[1:] if end is not None else ():
            QTest.mouseMove(view, point)
            self.settle()
        QTest.mouseRelease(view, Qt.LeftButton, keys, path[-1])
        self.settle()

    def load(self, path, name="Chest"):
        volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), name)
        self.settle()
        return volume

    def screenshot(self, path):
        for view in (*self.application.views.values(), self.application.threeDView):
            view.draw()
        self.settle()
        self.application.window.grab().save(str(path))


def points(node=None):
    """The world RAS position of each point of a list, by label. By default, of the only list."""
    if node is None:
        (node,) = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    indices = range(node.GetNumberOfControlPoints())
    return {
        node.GetNthControlPointLabel(i): np.array(node.GetNthControlPointPositionWorld(i))
        for i in indices
    }
