"""Evidence as a good network would give it, for a straight spine that runs down from z = 0."""

import numpy as np

from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.levels import MAP_LEVELS, Role, appearance_of, level_names

PITCH = 25.0


def run_of(first, last, thoracic=12, lumbar=5):
    names = level_names(thoracic, lumbar)
    return list(names[names.index(first) : names.index(last) + 1])


def place(index):
    return (0.0, 0.0, -PITCH * (index + 0.5))


def made_evidence(first, last, thoracic=12, lumbar=5, faint=(), blank=(), vague_levels=False):
    """`faint` vertebrae have no centre peak, and `blank` ones no body, but all else.

    With `vague_levels`, the level maps say nothing.
    """
    levels = run_of(first, last, thoracic, lumbar)
    along = np.arange(0, len(levels) * PITCH, 2.0)
    which = (along // PITCH).astype(int)
    peak = np.exp(-0.5 * ((along % PITCH - PITCH / 2) / 3.5) ** 2)
    heat = np.where(np.isin(np.array(levels)[which], faint), 0.1, 0.01 + 0.95 * peak)
    is_blank = np.isin(np.array(levels)[which], blank)
    looks = [appearance_of(level, thoracic, lumbar) for level in levels]
    roles = np.eye(len(Role))[[look.role for look in looks]][which]
    maps = np.eye(len(MAP_LEVELS))[[look.channels[0] for look in looks]][which] * peak[:, None]
    return Evidence(
        points=np.outer(along, [0, 0, -1]),
        left=np.tile([1.0, 0, 0], (len(along), 1)),
        depth=np.minimum(along, along[-1] - along) + 1,
        centre=np.log(heat / (1 - heat)),
        pitch=np.full(len(along), PITCH),
        roles=0.987 * roles + 0.001,
        levels=maps * (not vague_levels),
        body=np.where(is_blank, 0.01, 0.99),
        section=1.0 - is_blank,
        flank=1.0 - is_blank,
    )
