"""Imitations of the small Slicer and CTK widgets that the panels use."""

from PySide6 import QtWidgets
from PySide6.QtCore import Property, Signal


def stored(kind, name, default):
    return Property(
        kind,
        lambda self: self.__dict__.get(f"_{name}", default),
        lambda self, value: self.__dict__.update({f"_{name}": value}),
    )


class NodeComboBox(QtWidgets.QComboBox):
    currentNodeChanged = Signal(bool)
    nodeTypes = stored("QStringList", "nodeTypes", [])
    showChildNodeTypes = stored(bool, "showChildNodeTypes", True)
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)
    noneEnabled = stored(bool, "noneEnabled", False)
    noneDisplay = stored(str, "noneDisplay", "None")

    def __init__(self):
        super().__init__()
        self._scene, self._tags, self._nodes = None, [], []
        self.currentIndexChanged.connect(lambda index: self.currentNodeChanged.emit(index >= 0))

    def setMRMLScene(self, scene):
        for tag in self._tags:
            self._scene.RemoveObserver(tag)
        self._scene, self._tags = scene, []
        if scene:
            events = scene.NodeAddedEvent, scene.NodeRemovedEvent
            self._tags = [scene.AddObserver(event, self._fill) for event in events]
        self._fill()

    def currentNode(self):
        return self._nodes[self.currentIndex()] if self.currentIndex() >= 0 else None

    def setCurrentNode(self, node):
        self.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)

    def _fill(self, *_event):
        before = self.currentNode()
        nodes = self._scene.GetNodes() if self._scene else []
        self._nodes = [node for node in nodes if node.GetClassName() in self.nodeTypes]
        self._nodes = [None] * self.noneEnabled + self._nodes
        self.blockSignals(True)
        self.clear()
        self.addItems([node.GetName() if node else self.noneDisplay for node in self._nodes])
        if before in self._nodes:
            self.setCurrentIndex(self._nodes.index(before))
        self.blockSignals(False)
        if self.currentNode() is not before:
            self.currentNodeChanged.emit(bool(self._nodes))


class CollapsibleButton(QtWidgets.QGroupBox):
    """Always open."""

    text = Property(str, QtWidgets.QGroupBox.title, lambda self, text: self.setTitle(text))
    collapsed = stored(bool, "collapsed", False)


class PathLineEdit(QtWidgets.QLineEdit):
    Dirs = 1
    currentPathChanged = Signal(str)
    currentPath = Property(str, lambda self: self.text(), lambda self, path: self.setText(path))
    filters = stored(int, "filters", 0)

    def __init__(self):
        super().__init__()
        self.textChanged.connect(self.currentPathChanged)
