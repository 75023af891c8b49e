"""The result of masking a scan."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base.volume import Volume

from .segments import Segment


@dataclass(frozen=True)
class BoneMask:
    labels: Volume  # uint8 on the scan's own grid. All that is not 0 is bone.
    segments: tuple[Segment, ...] = (Segment(1),)
    model: str = ""  # Its digest.
    doubt: float = 0.0  # The share of the mask's volume that the model expects to have wrong.
    edited: bool = False

    @property
    def millilitres(self) -> float:
        voxel = abs(np.linalg.det(self.labels.affine))
        return float(np.count_nonzero(self.labels.voxels) * voxel / 1000)

    @property
    def doubtful(self) -> list[str]:
        return [segment.name.rstrip("?") for segment in self.segments if not segment.sure]

    def summary(self) -> str:
        if not (millilitres := self.millilitres):
            return "No bone found."
        sentences = [f"{millilitres:,.0f} mL of bone."]
        if names := [segment.name for segment in self.segments if segment.level]:
            sentences.append(f"Vertebrae: {' to '.join(dict.fromkeys([names[0], names[-1]]))}.")
        elif self.segments[0].label != 1:
            sentences.append("No vertebra found.")
        if doubtful := self.doubtful:
            which = "all" if len(doubtful) == len(names) else ", ".join(doubtful)
            sentences.append(f"Doubtful: {which}.")
        return " ".join(sentences)
