"""Corrects one of several like errors, and scores what "Learn from my strokes" then suggests.

Usage: PYTHONPATH=Testing python -m benchmarks.learning DATA [--tuning] [--seed N]

Seeded errors are alike if they start in the same kind of structure, by the scan's anatomy map. Each
mask has such a family of missed bone and one of false bone. Real errors are alike if
`real_errors.csv` calls them the same. Each member of a family takes its turn as the corrected one.
"""

import json
from dataclasses import replace

import numpy as np

from benchmarks.wrong_masks import scans_asked_for
from bone_masking.nets.structures import Structure, structures_of
from bone_masking.painting.learning import like_mistakes
from bone_masking.supervoxels.grid import on_grid
from vertebra_labeler.reading import read_volume

FAMILY = 4
# The structures of each mask's missed bone, and of its false bone.
FAMILIES = {
    "LIDC-IDRI-0001": (
        (Structure.RIB, Structure.ARTERY),
        (Structure.VERTEBRA, Structure.KIDNEY),
        (Structure.SCAPULA, Structure.COSTAL_CARTILAGE),
    ),
    "s0002": ((Structure.SKULL, Structure.ARTERY), (Structure.VERTEBRA, Structure.VEIN)),
    "s0009": ((Structure.VERTEBRA, Structure.CORD), (Structure.HIP, Structure.BOWEL)),
    "TotalSeg-example": ((Structure.RIB, Structure.BOWEL), (Structure.FEMUR, Structure.ARTERY)),
}


def seeded_masks(scan, seed):
    """Masks whose errors are named after their structures."""
    if scan.name not in FAMILIES:
        return
    names = json.loads((scan.folder.parents[1] / "anatomy_labels.json").read_bytes())
    anatomy = on_grid(read_volume(scan.folder / "anatomy.nii.gz"), scan.working)
    structures = structures_of(anatomy, names)
    for missed, false in FAMILIES[scan.name]:
        seeder = scan.seeder(seed)
        seeded = seeder.false(FAMILY, structures == false)
        wrong = scan.with_seeded(seeder, seeded + seeder.missed(FAMILY, structures == missed))
        named = [
            replace(e, what=(missed if e.missed else false).name.lower()) for e in wrong.errors
        ]
        yield replace(wrong, errors=named)


def turns(wrong):
    """For each correction: what it is, the rest's volume, how much is mended, and Dice's gain."""
    canvas, truth = wrong.things.canvas, wrong.truth
    voxel = canvas.scan.spacing.prod() / 1000
    sizes = np.count_nonzero(wrong.mask & truth), np.count_nonzero(wrong.mask) + truth.sum()
    for error in wrong.errors:
        rest = [e for e in wrong.errors if e is not error and e.what == error.what]
        shares = np.bincount(canvas.owners(error.indices), minlength=canvas.count) * voxel
        corrected = shares > canvas.millilitres / 2
        places = like_mistakes(wrong.things, canvas.automatic ^ corrected, corrected, corrected)
        changed = np.zeros(canvas.count, bool)
        for place in places:
            changed[place.supervoxels] = True
        before = sizes + _change(wrong, [np.flatnonzero(corrected)])
        after = before + _change(wrong, [place.supervoxels for place in places])
        others = np.concatenate([e.indices for e in rest] or [np.zeros((0, 3), int)])
        mended = changed[canvas.owners(others)].sum()
        gain = 2 * (np.divide(*after) - np.divide(*before))
        yield error.what, len(others) * voxel, mended * voxel, gain


def _change(wrong, groups):
    """What flipping groups of supervoxels adds to Dice's overlap, and to the mask."""
    canvas, change = wrong.things.canvas, np.zeros(2, int)
    for supervoxels in groups:
        if piece := canvas.piece(np.isin(np.arange(canvas.count), supervoxels)):
            at = tuple(piece.indices().T)
            signs = np.where(wrong.mask[at], -1, 1)
            change += signs @ wrong.truth[at], signs.sum()
    return change


def report(title, rows):
    print(title)
    for what in (*sorted({row[0] for row in rows}), "all"):
        rest, mended, gains = np.array([row[1:] for row in rows if what in (row[0], "all")]).T
        share = f"{mended.sum() / rest.sum():.3f} of the rest" if rest.any() else "no others to be"
        print(
            f"  {what}, {len(rest)} corrections: {share} mended. Dice fell {(gains < 0).sum()} "
            f"times, and changed by {gains.min():+.5f} to {gains.max():+.5f}"
        )


if __name__ == "__main__":
    scans, seed = scans_asked_for(__doc__)
    seeded, real = [], []
    for scan in scans:
        seeded += [row for wrong in seeded_masks(scan, seed) for row in turns(wrong)]
        real += turns(scan.with_real())
    report("Seeded errors", seeded)
    report("Real errors", real)
