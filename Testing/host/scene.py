"""Things that tests do to the scene."""

import re

import numpy as np
import slicer
from scipy.spatial.transform import Rotation

from samples import ROOT


def turn(degrees):
    """A matrix that turns about the three axes, and moves far."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = 40, -25, 300
    return matrix


def transformNode(matrix):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, matrix)
    return node


def reopenScene(user, folder):
    path = str(folder / "scene.mrb")
    assert slicer.mrmlScene.WriteToMRB(path)
    slicer.mrmlScene.Clear()
    user.settle()
    assert slicer.mrmlScene.ReadFromMRB(path, False)
    user.settle()


def putUnderStudy(volume):
    """Files a volume as loading it from DICOM does. Returns its study's item."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient")
    study = hierarchy.CreateStudyItem(patient, "Study")
    hierarchy.CreateItem(study, volume)
    return study


def parentItemOf(node):
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    return hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node))


def runInConsole(page):
    """Runs the Python of a page of the manual, and returns its variables."""
    variables = {"slicer": slicer}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        exec(code, variables)
    return variables
