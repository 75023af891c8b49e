"""The scene's keepers: one for each segmentation that holds a mask of ours."""

from collections.abc import Callable, Collection
from typing import Any

from .Keeper import Keeper

_keepers: dict[Any, Keeper] = {}


def keep(segmentationNodes: Collection[Any], onEdited: Callable[[], None]) -> None:
    """Makes these the kept segmentations, and settles each. `onEdited` asks for another call."""
    for node in [node for node in _keepers if node not in segmentationNodes]:
        _keepers.pop(node).removeObservers()
    for node in segmentationNodes:
        if node not in _keepers:
            _keepers[node] = Keeper(node, onEdited)
        settle(node)


def settle(segmentationNode: Any) -> None:
    """Makes Bone and its parts agree now, and not when Slicer is next idle."""
    if keeper := _keepers.get(segmentationNode):
        keeper.settle()


def catchUpSurfaces() -> None:
    """Rebuilds each Bone's surface that edits have left out of date."""
    for keeper in _keepers.values():
        keeper.surfaces.catchUp()
