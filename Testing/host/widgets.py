"""Imitations of the small Slicer and CTK widgets that the panels use."""

from PySide6 import QtUiTools, QtWidgets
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
            events = (
                scene.NodeAddedEvent,
                scene.NodeRemovedEvent,
                scene.EndImportEvent,
                scene.EndCloseEvent,
            )
            self._tags = [scene.AddObserver(event, self._onSceneEvent) for event in events]
        self._fill()

    def currentNode(self):
        return self._nodes[self.currentIndex()] if self.currentIndex() >= 0 else None

    def setCurrentNode(self, node):
        self.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)

    def _onSceneEvent(self, *_event):
        """As in Slicer, the list catches up only when an import or a close has ended."""
        if not (self._scene.IsImporting() or self._scene.IsClosing()):
            self._fill()

    def _fill(self):
        before = self.currentNode()
        nodes = self._scene.GetNodes() if self._scene else []
        self._nodes = [node for node in nodes if node.GetClassName() in self.nodeTypes]
        self._nodes = [node for node in self._nodes if not node.GetHideFromEditors()]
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


_DESIGNER_PLUGINS = {
    "qMRMLNodeComboBox": NodeComboBox,
    "ctkCollapsibleButton": CollapsibleButton,
    "ctkPathLineEdit": PathLineEdit,
}


class UiLoader(QtUiTools.QUiLoader):
    """Qt's own loader, with the imitations in place of Slicer's designer plugins."""

    def createWidget(self, className, parent=None, name=""):
        if className not in _DESIGNER_PLUGINS:
            return super().createWidget(className, parent, name)
        widget = _DESIGNER_PLUGINS[className]()
        widget.setParent(parent)
        widget.setObjectName(name)
        return widget

    def load(self, file):
        """Refuses a misspelt property, which Qt would silently add to its widget."""
        root = super().load(file)
        for widget in (root, *root.findChildren(QtWidgets.QWidget)):
            added = [name.toStdString() for name in widget.dynamicPropertyNames()]
            unknown = [name for name in added if not name.startswith("_")]
            assert not unknown, f"{widget.objectName()} has no properties {unknown}"
        return root
