"""The Qt side of the Segment Editor, imitated around slicer-core's real editor logic."""

import importlib.util
import sys
import types
from pathlib import Path

import slicer
import vtk
from PySide6 import QtGui, QtWidgets
from PySide6.QtCore import Property, QObject

from .python_qt import Strict, unwrap
from .widgets import stored

_VIEW_EVENTS = (
    "LeftButtonDoubleClickEvent",
    "LeftButtonPressEvent",
    "LeftButtonReleaseEvent",
    "MouseMoveEvent",
    "MouseWheelForwardEvent",
    "MouseWheelBackwardEvent",
    "KeyPressEvent",
    "LeaveEvent",
)
registered = []


class AbstractEffect:
    """Stands in for Slicer's Python base class of scripted effects."""

    def __init__(self, scriptedEffect):
        self.scriptedEffect = scriptedEffect

    def register(self):
        registered.append(self)


class ScriptedEffect(QObject):
    NotConfirmed, ConfirmedWithoutDialog, ConfirmedWithDialog = range(3)
    name, title = stored(str, "name", ""), stored(str, "title", "")
    showEffectCursorInThreeDView = stored(bool, "showEffectCursorInThreeDView", False)

    def setPythonSource(self, source):
        """As in Slicer, the file becomes a module with the name of its folder."""
        source = Path(source)
        if not hasattr(sys.modules.get(source.parent.name), source.stem):
            spec = importlib.util.spec_from_file_location(source.parent.name, source)
            sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])
        self._python = getattr(sys.modules[source.parent.name], source.stem)(Strict(self))

    def self(self):
        return self._python

    def attach(self, logic):
        self._logic, self.frame = logic, QtWidgets.QWidget()
        QtWidgets.QFormLayout(self.frame)
        self.frame.hide()

    def parameterSetNode(self):
        return self._logic.GetSegmentEditorNode()

    def parameterDefined(self, name):
        node = self.parameterSetNode()
        return bool(node and node.GetAttribute(f"{self.name}.{name}"))

    def parameter(self, name):
        assert self.parameterDefined(name), f"Slicer logs an error for the missing {name}"
        return self.parameterSetNode().GetAttribute(f"{self.name}.{name}")

    def setParameter(self, name, value):
        """As in Slicer, it sends EffectParameterModified and no ModifiedEvent."""
        node = self.parameterSetNode()
        if node.GetAttribute(f"{self.name}.{name}") != str(value):
            wasDisabled = node.GetDisableModifiedEvent()
            node.SetDisableModifiedEvent(True)
            node.SetAttribute(f"{self.name}.{name}", str(value))
            node.SetDisableModifiedEvent(wasDisabled)
            node.InvokeCustomModifiedEvent(node.EffectParameterModified)

    def setParameterDefault(self, name, value):
        if not self.parameterDefined(name):
            self.setParameter(name, value)

    def addOptionsWidget(self, widget):
        self.frame.layout().addRow(widget)

    def confirmCurrentSegmentVisible(self):
        visible = self._logic.IsSelectedSegmentVisible()
        return self.ConfirmedWithoutDialog if visible else self.NotConfirmed

    def saveStateForUndo(self):
        self._logic.SaveStateForUndo()

    def referenceGeometryImage(self):
        self._logic.UpdateReferenceGeometryImage()
        return self._logic.GetReferenceGeometryImage()

    def modifySegmentByLabelmap(self, node, segmentId, labelmap, mode):
        self._logic.ModifySegmentByLabelmap(node, segmentId, labelmap, mode, True, False)

    def viewNode(self, view):
        return view.node

    def renderer(self, view):
        return view.renderWindow().GetRenderers().GetFirstRenderer()

    def addActor2D(self, view, actor):
        self.renderer(view).AddViewProp(actor)

    def removeActor2D(self, view, actor):
        self.renderer(view).RemoveViewProp(actor)

    def scheduleRender(self, view):
        view.scheduleRender()


class SegmentEditorWidget(QtWidgets.QWidget):
    sourceVolumeNodeSelectorVisible = stored(bool, "sourceVolumeNodeSelectorVisible", True)
    maximumNumberOfUndoStates = Property(
        int,
        lambda self: self.logic.GetMaximumNumberOfUndoStates(),
        lambda self, count: self.logic.SetMaximumNumberOfUndoStates(count),
    )

    def __init__(self):
        super().__init__()
        self.logic = slicer.vtkSlicerSegmentEditorLogic()
        self._effects, self._active, self._observations, self._shortcuts = {}, None, [], []
        self._nodeObservers = slicer.util.VTKObservationMixin()
        layout, buttons = QtWidgets.QVBoxLayout(self), QtWidgets.QHBoxLayout()
        for original in registered:
            effect = unwrap(original.clone())
            effect.attach(self.logic)
            self._effects[effect.name] = effect
            layout.addWidget(effect.frame)
        for name, action in (("undo", self.undo), ("redo", self.redo)):
            button = QtWidgets.QPushButton(name.title(), objectName=name)
            button.clicked.connect(action)
            buttons.addWidget(button)
        layout.addLayout(buttons)

    def setMRMLScene(self, scene):
        self.logic.SetMRMLScene(scene)
        self._nodeObservers.removeObservers()
        if scene is None:
            self.logic.SetSegmentEditorNode(None)
        else:
            self._nodeObservers.addObserver(scene, scene.EndCloseEvent, self._setDefaults)

    def setMRMLSegmentEditorNode(self, node):
        if node is not self.logic.GetSegmentEditorNode():
            self.logic.SetSegmentEditorNode(node)
            self._nodeObservers.addObserver(
                node, node.EffectParameterModified, self._showParameters
            )
            self._setDefaults()

    def _setDefaults(self, *_event):
        with slicer.util.NodeModify(self.logic.GetSegmentEditorNode()):
            for effect in self._effects.values():
                effect.self().setMRMLDefaults()

    def _showParameters(self, *_event):
        if self._active:
            self._active.self().updateGUIFromMRML()

    def updateWidgetFromMRML(self):
        node = self.logic.GetSegmentEditorNode()
        if node.GetSegmentationNode() and not self.logic.GetSelectedSegment():
            self.logic.SelectFirstSegment(False)
        usable = node.GetSegmentationNode() and node.GetSourceVolumeNode()
        effect = self._effects.get(node.GetActiveEffectName()) if usable else None
        if effect is not self._active:
            before, self._active = self._active, effect
            self.removeViewObservations()
            if before:
                before.frame.hide()
                before.self().deactivate()
            if effect:
                effect.frame.show()
                self._showParameters()
                effect.self().activate()
                self._observeViews()

    def setSegmentationNode(self, node):
        if node is not self.logic.GetSegmentationNode():
            self.setActiveEffectByName("")
            self.logic.SetSegmentationNode(node)
            self.logic.SetCurrentSegmentID("")
            self.updateWidgetFromMRML()

    def setSourceVolumeNode(self, node):
        self.logic.SetSourceVolumeNode(node)

    def setCurrentSegmentID(self, segmentId):
        self.logic.SetCurrentSegmentID(segmentId)

    def effectNameOrder(self):
        return ()

    def setEffectNameOrder(self, names):
        assert all(name in self._effects for name in names)

    def effectByName(self, name):
        return self._effects.get(name)

    def setActiveEffectByName(self, name):
        self.logic.GetSegmentEditorNode().SetActiveEffectName(name)
        self.updateWidgetFromMRML()

    def undo(self):
        self.logic.Undo()

    def redo(self):
        self.logic.Redo()

    def installKeyboardShortcuts(self):
        self.uninstallKeyboardShortcuts()
        for keys, action in (("Ctrl+Z", self.undo), ("Ctrl+Y", self.redo)):
            self._shortcuts.append(QtGui.QShortcut(QtGui.QKeySequence(keys), self.window(), action))

    def uninstallKeyboardShortcuts(self):
        while self._shortcuts:
            self._shortcuts.pop().setParent(None)

    def removeViewObservations(self):
        while self._observations:
            subject, tag = self._observations.pop()
            subject.RemoveObserver(tag)

    def _observeViews(self):
        application = unwrap(slicer.app)
        for view in (*application.views.values(), application.threeDView):
            # As in Slicer, a 3D view's double clicks are not observed.
            for event in _VIEW_EVENTS[view is application.threeDView :]:
                self._observeMouse(view, getattr(vtk.vtkCommand, event))
            tag = view.node.AddObserver(
                "ModifiedEvent",
                lambda node, _name, view=view: self._active.self().processViewNodeEvents(
                    node, vtk.vtkCommand.ModifiedEvent, view
                ),
            )
            self._observations.append((view.node, tag))

    def _observeMouse(self, view, event):
        def forward(interactor, _name):
            consumed = self._active.self().processInteractionEvents(interactor, event, view)
            interactor.GetCommand(tag).SetAbortFlag(consumed)

        tag = view.interactor().AddObserver(event, forward, 1.0)
        self._observations.append((view.interactor(), tag))


MODES = types.SimpleNamespace(
    ModificationModeAdd=slicer.vtkSlicerSegmentEditorLogic.ModificationModeAdd,
    ModificationModeRemove=slicer.vtkSlicerSegmentEditorLogic.ModificationModeRemove,
)
