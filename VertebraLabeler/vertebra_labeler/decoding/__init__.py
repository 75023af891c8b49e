"""From evidence to named centres with confidences. Nothing here needs torch."""

from vertebra_labeler.constraints import UNCONSTRAINED, Constraints
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Labelling

from .assessment import assess
from .search import find_numbering

__all__ = ["decode"]


def decode(evidence: Evidence, constraints: Constraints = UNCONSTRAINED) -> Labelling:
    """The likeliest spine that obeys the constraints. It may add or drop points to do so.

    Args:
        evidence: What the networks saw: a result's `evidence`.
        constraints: What is known about the spine, with positions in LPS millimetres.

    Raises:
        ConstraintError: No possible spine agrees with all of the constraints.

    Example:
        >>> from vertebra_labeler import label_vertebrae
        >>> from vertebra_labeler.constraints import Pin
        >>> result = label_vertebrae("Resources/SpineAndBoneChestCT.nii.gz")
        >>> pin = Pin(tuple(result.centres["T7"]), "T8")
        >>> decode(result.evidence, Constraints(pins=(pin,))).anchors[-1]
        'your T8'
    """
    return assess(evidence, constraints, find_numbering(evidence, constraints))
