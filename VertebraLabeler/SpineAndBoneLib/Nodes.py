"""Adding nodes to the scene, and removing them."""

from typing import Any

import slicer


def addNode(className: str, name: str) -> Any:
    """A new node, whose name gets a number if it is taken."""
    return slicer.mrmlScene.AddNewNodeByClass(className, slicer.mrmlScene.GenerateUniqueName(name))


def addResultNode(className: str, name: str, volumeNode: Any) -> Any:
    """A new node beside its volume in the subject hierarchy, and so under the same study."""
    node = addNode(className, name)
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    if volumeItem := hierarchy.GetItemByDataNode(volumeNode):  # A hidden volume has none.
        hierarchy.CreateItem(hierarchy.GetItemParent(volumeItem), node)
    return node


def addTemporaryNode(className: str, name: str) -> Any:
    """A new node that no selector offers, and no saved scene holds."""
    node = getattr(slicer, className)()
    node.SetName(name)
    node.SetSaveWithScene(False)
    node.SetHideFromEditors(True)
    node.SetSelectable(False)
    return slicer.mrmlScene.AddNode(node)


def removeWithHelpers(node: Any) -> None:
    """Removes a node, with its display and storage nodes."""
    helpers = [
        node.GetNthNodeReference(role, index)
        for role in ("display", "storage")
        for index in range(node.GetNumberOfNodeReferences(role))
    ]
    for each in (node, *helpers):
        if each and slicer.mrmlScene.IsNodePresent(each):
            slicer.mrmlScene.RemoveNode(each)
