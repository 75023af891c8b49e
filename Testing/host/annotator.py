"""Works the Bone Masking panel, and reads its results through Slicer's own functions."""

import time

import numpy as np
import slicer
import vtk
from PySide6.QtCore import Qt


class Annotator:
    def __init__(self, user):
        self.user = user

    @property
    def editor(self):
        return self.user.widget("editor").logic

    @property
    def segmentation(self):
        return self.editor.GetSegmentationNode()

    @property
    def volume(self):
        return self.user.widget("volume").currentNode()

    @property
    def workspace(self):
        return self.user.widget("editor").effectByName("Supervoxel paint").self().tool.workspace

    def lookAt(self, volume):
        slicer.util.setSliceViewerLayers(background=volume)
        for view in self.user.application.views.values():
            view.fit()

    def mask(self):
        self.user.click("mask")
        self.user.waitForJob()

    def startPainting(self):
        self.user.click("paint")
        self.waitForOptions()

    def waitForOptions(self):
        options, message = (self.user.widget(n) for n in ("paintOptions", "supervoxel_message"))
        self.user.waitUntil(lambda: options.isEnabled() or message.text())
        assert options.isEnabled(), message.text()

    def waitForMeshes(self):
        time.sleep(0.1)  # The effect lets quick strokes share one update.
        self.user.settle()
        self.user.waitUntil(lambda: self.workspace.meshes.upToDate)

    def voxels(self, segmentId="Bone", segmentation=None):
        """On the volume's grid."""
        node = segmentation or self.segmentation
        return slicer.util.arrayFromSegmentBinaryLabelmap(node, segmentId, self.volume) > 0

    def world(self, index):
        matrix, toWorld = vtk.vtkMatrix4x4(), vtk.vtkGeneralTransform()
        self.volume.GetIJKToRASMatrix(matrix)
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
            self.volume.GetParentTransformNode(), None, toWorld
        )
        return np.array(toWorld.TransformPoint(matrix.MultiplyPoint([*index[::-1], 1])[:3]))

    def stroke(self, start, end=None, erase=False, view=None):
        """Between voxels of the volume."""
        keys = Qt.ControlModifier if erase else Qt.NoModifier
        self.user.drag(self.world(start), None if end is None else self.world(end), keys, view)

    def set(self, name, value):
        self.user.widget(name).setValue(value)
        self.user.settle()
