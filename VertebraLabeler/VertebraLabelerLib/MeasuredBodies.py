"""The vertebral bodies that have been measured in a volume, kept with its point list."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from SpineAndBoneLib.Geometry import scanOf
from vertebra_labeler.corrections import Draft
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.measuring.bodies import Body, bodies_from_json, bodies_to_json
from vertebra_labeler.measuring.sites import Site, sites_of

from .PointList import PointList

_BODIES = "VertebraLabeler.Bodies"
_VOXELS = "VertebraLabeler.MeasuredVoxels"  # The checksum of those that the bodies were found in.
_AROUND_SPINE_MM = 70  # Beyond where measuring looks for metal.


class MeasuredBodies:
    """A body is filed under its site, which has its own and its neighbours' places but no name.

    A rename therefore loses nothing, and a body whose point has moved cannot be taken for the new
    one. Earlier bodies stay for undo, and the scene holds only the present ones.
    """

    def __init__(self, points: PointList):
        self._points = points
        self.failure = ""  # Why the last attempt to measure failed.
        self.bySite: dict[Site, Body] = {}  # Replaced whenever it changes.
        self.checksum = ""
        self._checked: tuple[int, Evidence] | None = None
        self._sited: tuple[Draft, list[Site]] | None = None
        self._storedText: str | None = None
        self._storedBodies: list[Body] = []

    @property
    def areWanted(self) -> bool:
        """False for a list from before there were measurements, until the user asks for them."""
        return self._points.node.GetAttribute(_BODIES) is not None

    def want(self) -> None:
        self.failure = ""
        if not self.areWanted:
            self._write([])

    def missing(self, draft: Draft) -> list[Site]:
        return [site for site in self._sitesOf(draft) if site not in self.bySite]

    def add(self, bodies: Iterable[Body]) -> None:
        self.bySite = self.bySite | {body.site: body for body in bodies}

    def keepInStep(self, draft: Draft) -> None:
        """Forgets bodies whose voxels have changed, and exchanges the rest with the point list."""
        node = self._points.node
        self._checkVoxels(draft.evidence)
        if not self.areWanted:
            return
        text = node.GetAttribute(_BODIES)
        if text != self._storedText:  # A scene has opened, or a script has measured.
            self._storedBodies, self._storedText = bodies_from_json(text), text
            if node.GetAttribute(_VOXELS) == self.checksum:
                self.add(self._storedBodies)
        present = [self.bySite[site] for site in self._sitesOf(draft) if site in self.bySite]
        if present != self._storedBodies or node.GetAttribute(_VOXELS) != self.checksum:
            self._write(present)

    def _sitesOf(self, draft: Draft) -> list[Site]:
        """Kept for the last draft, as one refresh of the panel asks several times."""
        if self._sited is None or self._sited[0] is not draft:
            self._sited = draft, sites_of(draft.labelling)
        return self._sited[1]

    def _write(self, bodies: list[Body]) -> None:
        self._storedBodies, self._storedText = bodies, bodies_to_json(bodies)
        self._points.node.SetAttribute(_BODIES, self._storedText)
        self._points.node.SetAttribute(_VOXELS, self.checksum)

    def _checkVoxels(self, evidence: Evidence) -> None:
        volumeNode = self._points.volumeNode
        modified = volumeNode.GetImageData().GetMTime()
        if self._checked and self._checked[0] == modified and self._checked[1] is evidence:
            return
        self._checked = modified, evidence
        checksum = _checksumAround(volumeNode, evidence)
        if checksum != self.checksum:
            self.checksum, self.bySite = checksum, {}


def _checksumAround(volumeNode: Any, evidence: Evidence) -> str:
    spine = scanOf(volumeNode).around(evidence.points, _AROUND_SPINE_MM)
    return str(zlib.crc32(np.ascontiguousarray(spine.voxels).data))
