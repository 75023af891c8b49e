"""A made spine from T4 to S1 with its labels, and its curves from the geometry that built it."""

import numpy as np

from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.levels import level_names
from vertebra_labeler.shared.base.volume import unit
from vertebra_labeler.shared.simulation import made_spines

LEVELS = level_names()[10:25]


def labelling_of(centres, levels=LEVELS):
    pairs = zip(levels, np.asarray(centres, float).tolist(), strict=True)
    return Labelling(tuple(Vertebra(level, tuple(c), 1.0, True) for level, c in pairs), ("made",))


def made_spine(seed, spacing=1.25):
    """Its scan, a labelling whose points are about 2 mm off, and its bodies."""
    random = np.random.default_rng(seed)
    bodies = made_spines.random_spine(len(LEVELS), (18, 29), random)
    scan = made_spines.render_bodies(bodies, made_spines.random_look(random), spacing, random)
    return scan, labelling_of([b.centre + random.normal(0, 1.2, 3) for b in bodies]), bodies


def known_numbers(bodies):
    """The degrees of the three curves, seen along the spine's own mean axes."""
    left = unit(np.mean([body.frame[0] for body in bodies], axis=0))
    up = unit(np.cross(left, np.cross(bodies[0].centre - bodies[-1].centre, left)))
    normals = np.array([body.normals for body in bodies])
    leans = np.degrees(np.arcsin(normals[:-1] @ left))
    bows = np.degrees(np.arctan2(normals @ np.cross(left, up), normals @ up))
    t4, t12, l1, s1 = map(LEVELS.index, ("T4", "T12", "L1", "S1"))
    return {
        "cobb": np.abs(np.triu(leans[:, :1] - leans[:, 1], 1)).max(),
        "kyphosis": bows[t4, 0] - bows[t12, 1],
        "lordosis": bows[s1, 0] - bows[l1, 0],
    }
