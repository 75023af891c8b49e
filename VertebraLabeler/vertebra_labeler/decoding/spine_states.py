"""Every spine that is anatomically possible, as a graph of states from C1 down to S2."""

import functools
import math
from dataclasses import dataclass

from vertebra_labeler.shared.base.levels import (
    LUMBAR_COUNTS,
    THORACIC_COUNTS,
    Appearance,
    appearance_of,
)

# Log odds against the usual count. Each variant occurs in a few per cent of people.
_VARIANT_PRIOR = math.log(0.03)
# A variant is only believed when the anchors on both sides of it are in view.
_UNSEEN_ANCHOR = -40.0


@dataclass(frozen=True)
class State:
    """One level of a spine whose region has a given count, such as T12 of thirteen."""

    level: str
    appearance: Appearance
    parents: tuple[int, ...]  # The states that may lie directly above.
    enter: float  # Log prior of coming from a parent.
    first: float  # Log prior of being the top vertebra in view.
    last: float  # Log prior of being the bottom one.


@functools.cache
def spine_states(thoracic: int | None = None, lumbar: int | None = None) -> tuple[State, ...]:
    """States in an order that puts parents first. A count that is given is the only one allowed."""
    regions = {
        "C": (7,),
        "T": (thoracic,) if thoracic else THORACIC_COUNTS,
        "L": (lumbar,) if lumbar else LUMBAR_COUNTS,
        "S": (2,),
    }
    states: list[State] = []
    ends_above: tuple[int, ...] = ()
    for letter, counts in regions.items():
        ends = []
        for count in counts:
            variant = count != counts[0]
            for number in range(1, count + 1):
                level = f"{letter}{number}"
                enter = _VARIANT_PRIOR if variant and number == 1 else 0.0
                unseen = _UNSEEN_ANCHOR if variant else 0.0
                states.append(
                    State(
                        level,
                        appearance_of(level, thoracic=count, lumbar=count),
                        parents=ends_above if number == 1 else (len(states) - 1,),
                        enter=enter,
                        # The first rib shows on T1 itself; the last rib is not on L1.
                        first=enter if level == "T1" else unseen,
                        last=unseen,
                    )
                )
            ends.append(len(states) - 1)
        ends_above = tuple(ends)
    return tuple(states)
