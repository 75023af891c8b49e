"""The result of labelling a scan."""

from dataclasses import dataclass, field

import numpy as np

from .constraints import Pin, Position
from .evidence import Evidence
from .shared.base.volume import Centres

Numbering = dict[str, Position]  # From the head down.


@dataclass(frozen=True)
class Vertebra:
    level: str
    position: Position
    confidence: float  # The probability that there is a vertebra here, and that this is its name.
    sure: bool


@dataclass(frozen=True)
class Alternative:
    """Another plausible numbering. Decoding with `pin` gives it."""

    probability: float
    pin: Pin
    replaces: str  # The present name of the pinned vertebra.
    centres: Numbering


@dataclass(frozen=True)
class Labelling:
    vertebrae: tuple[Vertebra, ...] = ()  # From the head down; none when the scan has no spine.
    anchors: tuple[str, ...] = ()  # What fixed the count.
    anchor_disagrees: bool = False
    alternative: Alternative | None = None
    evidence: Evidence | None = field(default=None, repr=False, compare=False)
    model: str = field(default="", compare=False)  # Its digest.

    @property
    def centres(self) -> Centres:
        return {vertebra.level: np.array(vertebra.position) for vertebra in self.vertebrae}

    @property
    def is_estimate(self) -> bool:
        return bool(self.vertebrae) and not self.anchors

    @property
    def header_fault(self) -> str:
        return self.evidence.header_fault if self.evidence else ""

    def summary(self) -> str:
        if not self.vertebrae:
            return "No spine found."
        first, last = self.vertebrae[0].level, self.vertebrae[-1].level
        count = len(self.vertebrae)
        sentences = [
            f"{count} vertebrae, {first} to {last}." if count > 1 else f"1 vertebra, {first}."
        ]
        if self.header_fault:
            sentences.append(f"The scan's header has the patient {self.header_fault}.")
        if self.is_estimate:
            sentences.append("No anchor fixes the count, so the levels are an estimate.")
        else:
            sentences.append(f"Counted from: {', '.join(self.anchors)}.")
        if self.anchor_disagrees:
            sentences.append("An anchor in the image disagrees with this numbering.")
        if doubtful := [vertebra.level for vertebra in self.vertebrae if not vertebra.sure]:
            sentences.append(
                f"Doubtful: {'all' if len(doubtful) == count else ', '.join(doubtful)}."
            )
        if other := self.alternative:
            sentences.append(
                f"{other.replaces} could be {other.pin.level} ({other.probability:.0%})."
            )
        return " ".join(sentences)
