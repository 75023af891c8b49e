"""The result of labelling a scan."""

from dataclasses import dataclass, field

import numpy as np

from .constraints import Pin, Position
from .evidence import Evidence
from .shared.base.volume import Centres

__all__ = ["Alternative", "Labelling", "Vertebra"]

Numbering = dict[str, Position]  # From the head down.


@dataclass(frozen=True)
class Vertebra:
    """One named vertebra.

    Attributes:
        level: Its name: C1 to C7, T1 to T13, L1 to L6, S1 or S2.
        position: The centre of its body, as (left, posterior, superior) millimetres: DICOM's LPS.
        confidence: The probability that there is a vertebra here, and that this is its name.
        sure: Whether the confidence is 90% or more.
    """

    level: str
    position: Position
    confidence: float
    sure: bool


@dataclass(frozen=True)
class Alternative:
    """The likeliest other numbering of a spine.

    Attributes:
        probability: The chance, from 0 to 1, that the pinned vertebra has its other name.
        pin: The vertebra with that other name. Decoding with this pin gives the numbering.
        replaces: The present name of the pinned vertebra.
        centres: The numbering, as each level's LPS millimetres from the head down.
    """

    probability: float
    pin: Pin
    replaces: str
    centres: Numbering


@dataclass(frozen=True)
class Labelling:
    """The named vertebrae of a scan.

    Attributes:
        vertebrae: From the head down. There are none if the scan has no spine.
        anchors: What the count started from: "dens", "first rib", "last rib", "sacrum", or a name
            that the user pinned, such as "your L1".
        anchor_disagrees: Whether an anchor was seen on a vertebra whose name cannot have it.
        alternative: The likeliest other numbering, if it has a chance of 5% or more.
        evidence: What the networks saw, which corrections start from.
        model: The digest of the model that saw it.
        note: What the reader chose or interpolated, if the result comes from `label_vertebrae`.

    Example:
        >>> result = Labelling((Vertebra("L5", (0.0, 40.0, -310.0), 0.99, True),), ("sacrum",))
        >>> result.summary()
        '1 vertebra, L5. Counted from: sacrum.'
    """

    vertebrae: tuple[Vertebra, ...] = ()
    anchors: tuple[str, ...] = ()
    anchor_disagrees: bool = False
    alternative: Alternative | None = None
    evidence: Evidence | None = field(default=None, repr=False, compare=False)
    model: str = field(default="", compare=False)
    note: str = field(default="", compare=False)

    @property
    def centres(self) -> Centres:
        """Each level's centre as an array of LPS millimetres, from the head down."""
        return {vertebra.level: np.array(vertebra.position) for vertebra in self.vertebrae}

    @property
    def is_estimate(self) -> bool:
        """Whether no anchor fixes the count, so that all names may be off together."""
        return bool(self.vertebrae) and not self.anchors

    @property
    def header_fault(self) -> str:
        """How the header has the patient wrong: "upside down", "back to front", both, or ""."""
        return self.evidence.header_fault if self.evidence else ""

    def summary(self) -> str:
        """The result in a few sentences, as the command prints it."""
        if not self.vertebrae:
            return "No spine found."
        first, last = self.vertebrae[0].level, self.vertebrae[-1].level
        count = len(self.vertebrae)
        sentences = [
            f"{count} vertebrae, {first} to {last}." if count > 1 else f"1 vertebra, {first}."
        ]
        if self.header_fault:
            sentences.append(f"The scan's header has the patient {self.header_fault}.")
        if self.evidence and self.evidence.spacing_in_doubt:
            sentences.append("The spacing in the scan's header may be wrong.")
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
