"""Making the Segment Editor effect, and its parameters, known to Slicer."""

import functools
from pathlib import Path
from typing import Any

MODULE_NAME = "BoneMasking"
VERSION_TAG = "SpineAndBone.Version"  # On the Bone segment of each mask of ours.
ROW_TAG = "SpineAndBone.Row"  # On its vertebrae and ribs, as `bone_masking.renumbering` has it.
EFFECT_NAME = "Supervoxel paint"
PARAMETER_DEFAULTS = {
    "BrushRadiusMm": "0",
    "Coarseness": "5",
    "ByVoxel": "0",
    "ShowOutlines": "0",
    "ShowRejected": "0",
    "ShowRendering": "1",
    "Colouring": "label",
}
# Slicer loads an effect's file as a module named after its folder, so it has a folder to itself.
_SOURCE = Path(__file__).parent / "SupervoxelPaint" / "SupervoxelPaintEffect.py"


def newEffect() -> Any:
    import qSlicerSegmentationsEditorEffectsPythonQt as effects

    effect = effects.qSlicerSegmentEditorScriptedEffect(None)
    effect.setPythonSource(_SOURCE.as_posix())
    return effect


@functools.cache
def registerEffect() -> None:
    newEffect().self().register()
