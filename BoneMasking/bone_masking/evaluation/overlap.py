"""How far two masks agree."""

import numpy as np

from vertebra_labeler.shared.base.volume import Array


def overlap(found: Array, truth: Array) -> dict[str, float]:
    """Dice, precision and recall. A share of nothing is 1, as there was nothing to get wrong."""
    both, guessed, wanted = map(np.count_nonzero, (found & truth, found, truth))
    shares = {
        "dice": (2 * both, guessed + wanted),
        "precision": (both, guessed),
        "recall": (both, wanted),
    }
    return {name: float(part / whole) if whole else 1.0 for name, (part, whole) in shares.items()}
