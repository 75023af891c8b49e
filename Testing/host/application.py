"""Fills in what slicer-core lacks: the application, its main window and module loading."""

import sys
import tempfile
import types
import unittest

import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from . import editor, python_qt, widgets
from .python_qt import Strict, StrictClass
from .views import LayoutManager, SliceView, ThreeDView

PANEL_WIDTH = 540  # Desktop Slicer's, inside its scroll bar.
_VIEWS = {
    "Red": ("Axial", (380, 360)),
    "Green": ("Coronal", (380, 360)),
    "Yellow": ("Sagittal", (340, 726)),
}
_MANAGERS = {
    "Slice": ("Markups{}", "ModelSlice{}", "Segmentations{}2D"),
    "ThreeD": ("Camera{}", "Model{}", "Segmentations{}3D", "VolumeRendering{}"),
}


class Application(QtCore.QObject):
    """Stands in for slicer.app. There can be one in a process."""

    startupCompleted = QtCore.Signal()

    def __init__(self):
        super().__init__()
        self._qt = QtWidgets.QApplication([])
        self._qt.setOrganizationName("SpineAndBone tests")
        self._folder = tempfile.TemporaryDirectory()
        QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
        QtCore.QSettings.setPath(
            QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, self._folder.name
        )
        self.samples = []
        self._createScene()
        self._createWindow()
        self._installModules()

    def layoutManager(self):
        return self._layouts

    def applicationLogic(self):
        return self._logic

    def processEvents(self):
        self._qt.processEvents()

    def openModule(self, widgetClass):
        """As Slicer does on first showing a module."""
        self.modulePanel = _ModulePanel()
        self.modulePanel.setFixedWidth(PANEL_WIDTH)
        QtWidgets.QVBoxLayout(self.modulePanel).setContentsMargins(0, 0, 0, 0)
        self.window.layout().insertWidget(0, self.modulePanel)
        widget = widgetClass(Strict(self.modulePanel))
        widget.setup()
        self.modulePanel.isEntered = True
        widget.enter()
        self.processEvents()
        return widget

    def reloadModule(self, widget):
        """As Slicer's Reload button does, which calls neither `exit` nor `enter`."""
        widget.cleanup()
        while item := self.modulePanel.layout().takeAt(0):
            if item.widget():
                item.widget().setParent(None)
        reloaded = type(widget)(Strict(self.modulePanel))
        reloaded.setup()
        self.processEvents()
        return reloaded

    def closeModule(self, widget):
        widget.exit()
        widget.cleanup()
        self.modulePanel.setParent(None)

    def _createScene(self):
        scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        crosshair = slicer.vtkMRMLCrosshairNode()
        crosshair.SetCrosshairName("default")
        scene.AddNode(crosshair)
        # Scene bundles are unpacked in the cache.
        files, cache = slicer.vtkDataIOManager(), slicer.vtkCacheManager()
        cache.SetRemoteCacheDirectory(f"{self._folder.name}/cache")
        files.SetCacheManager(cache)
        scene.SetCacheManager(cache)
        scene.SetDataIOManager(files)
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetMRMLScene(scene)
        self._logic.SetTemporaryPath(self._folder.name)
        self._logic.SetSliceLogics(vtk.vtkCollection())
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
        slicer.modules = types.SimpleNamespace()
        logics = {
            "Colors": slicer.vtkMRMLColorLogic,
            "Volumes": slicer.vtkSlicerVolumesLogic,
            "Markups": slicer.vtkSlicerMarkupsLogic,
            "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
            "Texts": slicer.vtkSlicerTextsLogic,
            "VolumeRendering": slicer.vtkSlicerVolumeRenderingLogic,
        }
        for name, logicClass in logics.items():
            logic = logicClass()
            logic.SetMRMLApplicationLogic(self._logic)
            logic.SetMRMLScene(scene)
            self._logic.SetModuleLogic(name, logic)
            setattr(
                slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda found=logic: found)
            )
        # With a scene it would look for Slicer's own terminology files, which slicer-core lacks.
        terminologies = slicer.vtkSlicerTerminologiesModuleLogic()
        slicer.modules.terminologies = types.SimpleNamespace(logic=lambda: terminologies)
        slicer.modules.colors.logic().AddDefaultColorNodes()
        for kind, managers in _MANAGERS.items():
            factory = getattr(slicer, f"vtkMRML{kind}ViewDisplayableManagerFactory").GetInstance()
            factory.SetMRMLApplicationLogic(self._logic)
            for name in managers:
                factory.RegisterDisplayableManager("vtkMRML" + name.format("DisplayableManager"))

    def _createWindow(self):
        self.views = {name: SliceView(self._logic, name, *view) for name, view in _VIEWS.items()}
        self.window = QtWidgets.QWidget()
        grid = QtWidgets.QGridLayout()
        for view, place in zip(self.views.values(), [(0, 0), (1, 0), (0, 1, 2, 1)], strict=True):
            grid.addWidget(view, *place)
        self.threeDView = ThreeDView(self._logic, (460, 726))
        grid.addWidget(self.threeDView, 0, 2, 2, 1)
        QtWidgets.QHBoxLayout(self.window).addLayout(grid)
        self._layouts = LayoutManager(self.views, self.threeDView, self._logic)
        self.window.show()
        self.window.activateWindow()

    def _installModules(self):
        slicer.app, slicer.dicomDatabase = Strict(self), None
        slicer.qMRMLSegmentEditorWidget = StrictClass(editor.SegmentEditorWidget)
        slicer.qSlicerSegmentEditorAbstractEffect = editor.MODES
        _module("SegmentEditorEffects", AbstractScriptedSegmentEditorEffect=editor.AbstractEffect)
        _module(
            "qSlicerSegmentationsEditorEffectsPythonQt",
            qSlicerSegmentEditorScriptedEffect=StrictClass(editor.ScriptedEffect),
        )
        slicer.util.mainWindow = lambda: Strict(self.window)
        samples = types.SimpleNamespace(
            registerCustomSampleDataSource=lambda **sample: self.samples.append(sample)
        )
        sys.modules["qt"] = python_qt.make_module()
        sys.modules["qt"].QUiLoader = StrictClass(widgets.UiLoader)
        _module("ctk", ctkPathLineEdit=StrictClass(widgets.PathLineEdit))
        _module("SampleData", SampleDataLogic=samples)
        _module("slicer.i18n", tr=lambda text: text, translate=lambda _context, text: text)
        _module(
            "slicer.ScriptedLoadableModule",
            ScriptedLoadableModule=_Module,
            ScriptedLoadableModuleWidget=_ModuleWidget,
            ScriptedLoadableModuleLogic=_ModuleLogic,
            ScriptedLoadableModuleTest=unittest.TestCase,
        )


class _ModulePanel(QtWidgets.QWidget):
    isEntered = widgets.stored(bool, "isEntered", False)


class _Module:
    def __init__(self, parent):
        self.parent = parent


class _ModuleWidget(_Module):
    def __init__(self, parent):
        super().__init__(parent)
        self.layout = parent.layout()

    def setup(self):
        pass


class _ModuleLogic:
    def __init__(self):
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        node.SetAttribute("ModuleName", self.moduleName)
        return node


def _module(name, **members):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)
