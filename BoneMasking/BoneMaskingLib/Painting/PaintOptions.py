"""The effect's controls."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from bone_masking.painting.covering import GROUP_VOXELS
from SpineAndBoneLib.Widgets import button, row

from .Meshes import HIDDEN, LABEL, PROBABILITY

_MOST_RADIUS_MM = 20


class PaintOptions:
    def __init__(
        self,
        changed: Callable[[], None],
        learn: Callable[[], None],
        nextDoubtful: Callable[[], None],
    ):
        self._changed = changed
        self._radius = qt.QSpinBox()
        self._radius.objectName, self._radius.maximum = "radius", _MOST_RADIUS_MM
        self._radius.suffix = _(" mm")
        self._radius.toolTip = _(
            "At 0 the brush takes one supervoxel. A wider one stays on the side of the bone's edge "
            "that its middle is on. A scribble spreads this far, and 5 mm at least."
        )
        self._size = qt.QSlider(qt.Qt.Horizontal)
        self._size.objectName, self._size.maximum, self._size.pageStep = (
            "size",
            len(GROUP_VOXELS),
            1,
        )
        self._size.toolTip = _("Each step joins the supervoxels into larger ones.")
        self._size.connect("valueChanged(int)", lambda _value: changed())
        self._byVoxel = self._box(
            "byVoxel",
            _("Touch up by voxel"),
            _("Scribble in a slice view to add, and with Ctrl to remove, up to the nearest edges."),
        )
        self._outlines = self._box(
            "outlines", _("Outlines"), _("Outline all supervoxels in the slice views.")
        )
        self._rejected = self._box(
            "rejected",
            _("Rejected"),
            _("Also show what is dense or doubtful, but not in the segment."),
        )
        self._rendering = self._box("rendering", _("CT"), _("Show the CT's volume rendering."))
        self._rendering.checked = True
        self._colourings = {
            LABEL: _("By label"),
            PROBABILITY: _("By probability"),
            HIDDEN: _("Hidden"),
        }
        self._colouring = qt.QComboBox()
        self._colouring.objectName = "colouring"
        self._colouring.addItems(list(self._colourings.values()))
        self._colouring.connect("currentIndexChanged(int)", lambda _index: changed())

        self.widget = qt.QWidget()
        self.widget.objectName = "paintOptions"
        form = qt.QFormLayout(self.widget)
        form.addRow(_("Brush radius:"), row(self._radius, self._byVoxel))
        form.addRow(_("Fine to coarse:"), row(self._size, self._outlines))
        form.addRow(_("In 3D:"), row(self._colouring, self._rejected, self._rendering))
        form.addRow(
            row(
                button(
                    "learn",
                    _("Learn from my strokes"),
                    _("Update the rest of the scan. What you have edited stays."),
                    learn,
                ),
                button(
                    "nextDoubtful",
                    _("Next doubtful region"),
                    _("Jump to where a look is worth most."),
                    nextDoubtful,
                ),
            )
        )

    @property
    def radius(self) -> float:
        return float(self._radius.value)

    @property
    def level(self) -> int:
        return int(self._size.value)

    @property
    def byVoxel(self) -> bool:
        return bool(self._byVoxel.checked)

    @property
    def outlines(self) -> bool:
        return bool(self._outlines.checked)

    @property
    def withRejected(self) -> bool:
        return bool(self._rejected.checked)

    @property
    def rendering(self) -> bool:
        return bool(self._rendering.checked)

    @property
    def colouring(self) -> str:
        return list(self._colourings)[self._colouring.currentIndex]

    def _box(self, name: str, text: str, toolTip: str) -> Any:
        box = qt.QCheckBox(text)
        box.objectName, box.toolTip = name, toolTip
        box.connect("clicked()", self._changed)
        return box
