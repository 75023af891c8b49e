"""Keeping a panel's selections in its module's parameter node, so that a scene saves them."""

from collections.abc import Callable, Mapping
from typing import Any

import slicer
import vtk

from .Widgets import timer


class Selections(slicer.util.VTKObservationMixin):
    """Each selector is a node reference of the same name, and each check box a parameter."""

    def __init__(
        self,
        getParameterNode: Callable[[], Any],
        selectors: Mapping[str, Any],
        checkBoxes: Mapping[str, Any],
        onRestored: Callable[[], None],
    ):
        """The owner calls `restore` when it is ready for `onRestored`."""
        super().__init__()
        self._getParameterNode = getParameterNode
        self._selectors = selectors
        self._checkBoxes = checkBoxes
        self._onRestored = onRestored
        self._node: Any = None
        self._showing = False
        # While a scene opens or closes, the selectors change by themselves, up to the last of its
        # observers. Those changes are not the user's, so they are not stored.
        self.restoring = True
        self._restoreTimer = timer(0, self.restore)
        scene = slicer.mrmlScene
        for event in (scene.StartImportEvent, scene.StartCloseEvent):
            self.addObserver(scene, event, self._onSceneChanging)
        self.addObserver(scene, scene.EndBatchProcessEvent, self._onSceneChanged)
        for selector in selectors.values():
            selector.setMRMLScene(scene)
            selector.connect("currentNodeChanged(bool)", lambda _valid: self._store())
        for checkBox in checkBoxes.values():
            checkBox.connect("toggled(bool)", lambda _checked: self._store())

    def restore(self) -> None:
        """Shows what the scene's parameter node holds, and stores what it lacks."""
        self._restoreTimer.stop()
        if slicer.mrmlScene.IsBatchProcessing():
            return
        if self._node:
            self.removeObserver(self._node, vtk.vtkCommand.ModifiedEvent, self._show)
        self._node = self._getParameterNode()
        self.addObserver(self._node, vtk.vtkCommand.ModifiedEvent, self._show)
        self.restoring = False
        self._show()
        self._store()
        self._onRestored()

    def cleanup(self) -> None:
        self.restoring = True
        self.removeObservers()
        self._restoreTimer.stop()
        for selector in self._selectors.values():
            selector.setMRMLScene(None)

    def _show(self, *_event: object) -> None:
        if self.restoring:
            return
        self._showing = True
        for name, selector in self._selectors.items():
            chosen = self._node.GetNodeReference(name)
            if chosen or selector.noneEnabled:
                selector.setCurrentNode(chosen)
        for name, checkBox in self._checkBoxes.items():
            checkBox.checked = slicer.util.toBool(self._node.GetParameter(name))
        self._showing = False

    def _store(self) -> None:
        if self.restoring or self._showing:
            return
        with slicer.util.NodeModify(self._node):
            for name, selector in self._selectors.items():
                chosen = selector.currentNode()
                self._node.SetNodeReferenceID(name, chosen.GetID() if chosen else None)
            for name, checkBox in self._checkBoxes.items():
                self._node.SetParameter(name, "true" if checkBox.checked else "false")

    def _onSceneChanging(self, *_event: object) -> None:
        self.restoring = True

    def _onSceneChanged(self, *_event: object) -> None:
        if self.restoring:
            self._restoreTimer.start()
