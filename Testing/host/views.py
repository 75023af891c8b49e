"""Qt widgets around Slicer's real view logics, displayable managers and interactor styles."""

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from vtk.util.numpy_support import vtk_to_numpy

_TALL = (500, 726)
_KEY_NAMES = {QtCore.Qt.Key_Plus: "plus", QtCore.Qt.Key_Minus: "minus"}


class View(QtWidgets.QWidget):
    def __init__(self, size):
        super().__init__()
        self.setFixedSize(*size)
        self.setMouseTracking(True)
        self._window = vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(*size)
        renderer = self._renderer = vtk.vtkRenderer()
        renderer.GetActiveCamera().ParallelProjectionOn()
        self._window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.Initialize()

    def interactor(self):
        return self._interactor

    def renderWindow(self):
        return self._window

    def scheduleRender(self):
        """Rendering waits for `draw`, as software OpenGL would dominate every test."""

    def _manage(self, factory, style):
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory.GetInstance(), self._renderer)
        self._managers.SetMRMLDisplayableNode(self.node)
        self._style = style
        style.SetDisplayableManagers(self._managers)
        style.SetInteractor(self._interactor)

    def draw(self):
        self._window.Render()
        pixels = vtk.vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, self.width() - 1, self.height() - 1, 0, pixels, 0)
        rows = vtk_to_numpy(pixels).reshape(self.height(), -1)[::-1].tobytes()
        self._picture = QtGui.QImage(
            rows, self.width(), self.height(), 3 * self.width(), QtGui.QImage.Format_RGB888
        ).copy()
        self.update()

    def paintEvent(self, _event):
        if hasattr(self, "_picture"):
            QtGui.QPainter(self).drawImage(0, 0, self._picture)

    def mouseMoveEvent(self, event):
        self._forward(event, "MouseMoveEvent")

    def mousePressEvent(self, event):
        self._forward(event, "LeftButtonPressEvent")

    def mouseReleaseEvent(self, event):
        self._forward(event, "LeftButtonReleaseEvent")

    def mouseDoubleClickEvent(self, event):
        self._forward(event, "LeftButtonDoubleClickEvent")

    def wheelEvent(self, event):
        way = "Forward" if event.angleDelta().y() > 0 else "Backward"
        self._forward(event, f"MouseWheel{way}Event")

    def keyPressEvent(self, event):
        if name := _KEY_NAMES.get(event.key()):
            self._interactor.SetKeySym(name)
            self._interactor.InvokeEvent("KeyPressEvent")

    def _forward(self, event, name):
        point = event.position().toPoint()
        keys = (QtCore.Qt.ControlModifier, QtCore.Qt.ShiftModifier)
        held = [bool(event.modifiers() & key) for key in keys]
        self._interactor.SetEventInformation(point.x(), self.height() - 1 - point.y(), *held)
        self._interactor.InvokeEvent(name)


class SliceView(View):
    def __init__(self, applicationLogic, name, orientation, size):
        super().__init__(size)
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(applicationLogic)
        self._logic.SetMRMLScene(applicationLogic.GetMRMLScene())
        applicationLogic.GetSliceLogics().AddItem(self._logic)
        self.node = self._logic.AddSliceNode(name)
        self.node.SetDefaultOrientation(orientation)
        self.node.SetOrientation(orientation)

        self._mapper = vtk.vtkImageMapper()
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        self._image = vtk.vtkActor2D()
        self._image.SetMapper(self._mapper)
        self._image.GetProperty().SetDisplayLocationToBackground()
        self._renderer.AddViewProp(self._image)

        style = slicer.vtkMRMLSliceViewInteractorStyle()
        style.SetSliceLogic(self._logic)
        self._manage(slicer.vtkMRMLSliceViewDisplayableManagerFactory, style)
        self.fit()

    # What the module may call on Slicer's qMRMLSliceWidget and qMRMLSliceView.
    def sliceLogic(self):
        return self._logic

    def sliceView(self):
        return self

    def className(self):
        return "qMRMLSliceWidget"

    def fit(self):
        self._logic.ResizeSliceNode(self.width(), self.height())
        self._logic.FitSliceToAll()

    def pointAt(self, ras):
        rasToXy = vtk.vtkMatrix4x4()
        vtk.vtkMatrix4x4.Invert(self.node.GetXYToRAS(), rasToXy)
        x, y, *_ = rasToXy.MultiplyPoint([*ras, 1])
        return QtCore.QPoint(round(x), self.height() - 1 - round(y))

    def texts(self):
        """What a render would write over the slice, as a text actor for each text."""
        for event in ("StartEvent", "EndEvent"):
            self._renderer.InvokeEvent(event)
        props = [prop for layer in self._window.GetRenderers() for prop in layer.GetViewProps()]
        shown = [prop for prop in props if prop.IsA("vtkTextActor") and prop.GetVisibility()]
        return {actor.GetInput(): actor for actor in shown}

    def caption(self):
        return " ".join(self.texts())

    def resize(self, size):
        self.setFixedSize(*size)
        self._window.SetSize(*size)
        self._logic.ResizeSliceNode(*size)

    def draw(self):
        connection = self._logic.GetImageDataConnection()
        self._mapper.SetInputConnection(connection)
        self._image.SetVisibility(connection is not None)
        super().draw()


class ThreeDView(View):
    def __init__(self, applicationLogic, size):
        super().__init__(size)
        self._logic = slicer.vtkMRMLViewLogic()
        self._logic.SetMRMLApplicationLogic(applicationLogic)
        self._logic.SetMRMLScene(applicationLogic.GetMRMLScene())
        self.node = self._logic.AddViewNode("1")
        self._manage(
            slicer.vtkMRMLThreeDViewDisplayableManagerFactory,
            slicer.vtkMRMLThreeDViewInteractorStyle(),
        )

    def className(self):
        return "qMRMLThreeDWidget"

    def threeDView(self):
        return self

    @property
    def camera(self):
        return self._renderer.GetActiveCamera()

    def fit(self):
        self._renderer.ResetCamera()

    def resetFocalPoint(self):
        """The host's view has no box to move."""

    def pointAt(self, ras):
        self._renderer.SetWorldPoint(*ras, 1)
        self._renderer.WorldToDisplay()
        x, y, _ = self._renderer.GetDisplayPoint()
        return QtCore.QPoint(round(x), self.height() - 1 - round(y))


class LayoutManager:
    """Two of Slicer's layouts: all four views, and the red and yellow ones side by side."""

    threeDViewCount = 1

    def __init__(self, views, threeDView, applicationLogic):
        self._views, self._threeDView = views, threeDView
        self._sizes = {name: view.size().toTuple() for name, view in views.items()}
        self.sliceWidget = views.get
        self.mrmlSliceLogics = applicationLogic.GetSliceLogics
        self.layout = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView

    def sliceViewNames(self):
        return tuple(self._views)

    def threeDWidget(self, _index):
        return self._threeDView

    def setLayout(self, layout):
        self.layout = layout
        isSideBySide = layout == slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView
        for view in (self._views["Green"], self._threeDView):
            view.setVisible(not isSideBySide)
        # As in Slicer, the views get their new sizes only once Qt has had its turn.
        QtCore.QTimer.singleShot(0, self._resizeViews)

    def _resizeViews(self):
        for name in ("Red", "Yellow"):
            self._views[name].resize(_TALL if self._threeDView.isHidden() else self._sizes[name])
