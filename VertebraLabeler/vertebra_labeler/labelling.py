"""The result of labelling a scan."""

from dataclasses import dataclass, field

import numpy as np

from .constraints import Pin, Position
from .evidence import Evidence
from .shared.base.levels import Counts
from .shared.base.volume import Centres
from .wording import finding_of, listed, shown_percent

__all__ = ["Alternative", "Labelling", "Vertebra"]

Numbering = dict[str, Position]  # From the head down.


@dataclass(frozen=True)
class Vertebra:
    """One named vertebra.

    Attributes:
        level: Its name: C1 to C7, T1 to T13, L1 to L6, S1 or S2.
        position: The centre of its body, as (left, posterior, superior) millimetres: DICOM's LPS.
        confidence: The probability that there is a vertebra here, and that this is its name.
        sure: Whether an anchor fixes the name, and every plausible numbering agrees on it. The
            confidence is then over 90%.
        partial: Whether the edge of the scan, or of its data, cuts the body.
    """

    level: str
    position: Position
    confidence: float
    sure: bool
    partial: bool = False


@dataclass(frozen=True)
class Alternative:
    """A plausible numbering of a spine, which `Draft.confirmed` accepts.

    Attributes:
        probability: The chance, from 0 to 1, that the pinned vertebra has the pin's name.
        pin: A vertebra that tells this numbering from others, with its name in this one.
        replaces: The present name of the pinned vertebra.
        centres: The numbering, as each level's LPS millimetres from the head down.
        meaning: What it says of the spine, such as "5 lumbar: L6 is a lumbarised S1".
        counts: Its numbers of `thoracic` and `lumbar` vertebrae. Each is None if it is not known.
    """

    probability: float
    pin: Pin
    replaces: str
    centres: Numbering
    meaning: str
    counts: Counts


@dataclass(frozen=True)
class Labelling:
    """The named vertebrae of a scan.

    Attributes:
        vertebrae: From the head down. There are none if the scan has no spine.
        anchors: What the count started from: "dens", "first rib", "last rib", "sacrum", or a name
            that the user pinned, such as "your L1".
        anchor_disagrees: Whether an anchor was seen on a vertebra whose name cannot have it.
        numberings: If any name is open to doubt, the present numbering, and then the other
            plausible ones, likeliest first.
        evidence: What the networks saw, which corrections start from.
        model: The digest of the model that saw it.
        note: What the reader chose or interpolated, if the result comes from `label_vertebrae`.
        counts: The numbers of `thoracic` and `lumbar` vertebrae. Each is None unless the names
            show it, or the user declared it.
        unseen: Levels between the vertebrae that were counted, although no body is seen there.
        basis: A sentence that says what the count started from, and what it assumes.

    Example:
        >>> result = Labelling((Vertebra("L5", (0.0, 40.0, -310.0), 0.99, True, partial=True),))
        >>> result.summary()
        "1 vertebra, L5. Cut by the scan's edge: L5."
    """

    vertebrae: tuple[Vertebra, ...] = ()
    anchors: tuple[str, ...] = ()
    anchor_disagrees: bool = False
    numberings: tuple[Alternative, ...] = ()
    evidence: Evidence | None = field(default=None, repr=False, compare=False)
    model: str = field(default="", compare=False)
    note: str = field(default="", compare=False)
    counts: Counts = field(default_factory=Counts)
    unseen: tuple[str, ...] = ()
    basis: str = ""

    @property
    def centres(self) -> Centres:
        """Each level's centre as an array of LPS millimetres, from the head down."""
        return {vertebra.level: np.array(vertebra.position) for vertebra in self.vertebrae}

    @property
    def alternative(self) -> Alternative | None:
        """The likeliest plausible numbering but the present one, if there is any."""
        return self.numberings[1] if len(self.numberings) > 1 else None

    @property
    def finding(self) -> str:
        """A variant in words, such as "25 presacral vertebrae: six lumbar.", or else ""."""
        return finding_of(self.counts)

    @property
    def is_estimate(self) -> bool:
        """Whether no anchor fixes the count, so that all names may be off together."""
        return bool(self.vertebrae) and not self.anchors

    @property
    def header_fault(self) -> str:
        """How the header has the patient wrong: "upside down", "back to front", both, or ""."""
        return self.evidence.header_fault if self.evidence else ""

    def remarks(self) -> list[str]:
        """Sentences on the scan and the count as a whole: the finding, the basis and any faults."""
        sentences = [self.finding]
        if self.header_fault:
            sentences.append(f"The scan's header has the patient {self.header_fault}.")
        if self.evidence and self.evidence.spacing_in_doubt:
            sentences.append("The spacing in the scan's header may be wrong.")
        sentences.append(self.basis)
        if self.unseen:
            sentences.append(f"No vertebral body is seen at {listed(self.unseen)}.")
        if self.anchor_disagrees:
            sentences.append("An anchor in the image disagrees with this numbering.")
        return [sentence for sentence in sentences if sentence]

    def summary(self) -> str:
        """The result in a few sentences, as the command prints it."""
        if not self.vertebrae:
            return "No spine found."
        first, last = self.vertebrae[0].level, self.vertebrae[-1].level
        count = len(self.vertebrae)
        span = f"{count} vertebrae, {first} to {last}." if count > 1 else f"1 vertebra, {first}."
        sentences = [span, *self.remarks()]
        if partial := [vertebra.level for vertebra in self.vertebrae if vertebra.partial]:
            sentences.append(f"Cut by the scan's edge: {', '.join(partial)}.")
        if doubtful := [vertebra.level for vertebra in self.vertebrae if not vertebra.sure]:
            sentences.append(
                f"Doubtful: {'all' if len(doubtful) == count else ', '.join(doubtful)}."
            )
        for other in self.numberings[1:]:
            sentences.append(f"Or {other.meaning} ({shown_percent(other.probability)}%).")
        return " ".join(sentences)
