"""A scripted annotator that always clicks the largest error, with supervoxels and with a brush.

The largest error is the wrong voxel with the most errors of its kind in the 5-voxel cube around it.
A click that lowers Dice is undone but still counted, and that place is not tried again.

Usage: PYTHONPATH=Testing python -m benchmarks.clicks CASE_FOLDER [MODEL]
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from bone_masking.evaluation.overlap import overlap
from bone_masking.masker import Masker
from bone_masking.painting.canvas import Canvas, VoxelPatch
from bone_masking.painting.learning import learn
from bone_masking.painting.strokes import Strokes
from bone_masking.stages import DEFAULT_STAGES
from bone_masking.supervoxels.grid import slices_of, working_scan
from vertebra_labeler.reading import read_scan, read_volume

COUNTS = (0, 10, 30, 100)


def brush(scan, radius):
    def footprint(spot):
        box = scan.around(scan.to_lps(spot), radius)
        start = np.rint(scan.to_index(box.affine[:3, 3])).astype(int)
        return VoxelPatch(
            start, np.linalg.norm(box.points() - scan.to_lps(spot), axis=-1) <= radius
        )

    return footprint


def supervoxels(canvas, level, radius):
    return lambda spot: canvas.piece(canvas.under_brush(spot[None], radius, level))


def annotate(start, truth, tools):
    """Dice after each of 100 clicks, and the last mask. Each click takes the best of `tools`."""
    mask, tried = start.copy(), np.zeros(truth.shape, bool)
    sizes = np.zeros(truth.shape, np.float32)

    def measure(low, high):
        box = slices_of(np.maximum(low - 4, 0), high + 4)
        signed = (truth[box] * 1.0 - mask[box]) * ~tried[box]
        found = ndimage.uniform_filter(signed, 5, mode="constant") * signed
        inner = np.maximum(low - 2, 0)
        sizes[slices_of(inner, high + 2)] = found[
            slices_of(inner - np.maximum(low - 4, 0), high + 2 - np.maximum(low - 4, 0))
        ]

    measure(np.zeros(3, int), np.array(truth.shape))
    both, total = (mask & truth).sum(), mask.sum() + truth.sum()
    scores = [2 * both / total]
    for _ in range(COUNTS[-1]):
        spot = np.array(np.unravel_index(sizes.argmax(), sizes.shape))
        label, options = truth[tuple(spot)], []
        for piece in (tool(spot) for tool in tools):
            box = slices_of(piece.start, piece.start + piece.mask.shape)
            flips, sign = piece.mask & (mask[box] != label), 1 if label else -1
            counts = both + sign * (flips & truth[box]).sum(), total + sign * flips.sum()
            options.append((2 * counts[0] / counts[1], counts, piece, box))
        dice, counts, piece, box = max(options, key=lambda option: option[0])
        if dice > scores[-1]:
            mask[box][piece.mask], (both, total) = label, counts
        else:
            tried[box] |= piece.mask
        scores.append(2 * both / total)
        measure(piece.start, piece.start + piece.mask.shape)
    return scores, mask


def main(case, model):
    scan, truth = read_scan(case / "ct.nii.gz"), read_volume(case / "bone.nii.gz").voxels > 0
    masker = Masker(model)
    parsed = masker.parse(working_scan(scan))
    decision = masker.decide(parsed, DEFAULT_STAGES, masker.labeller.label(scan).centres)
    canvas = Canvas.build(scan, parsed.channels, parsed.supervoxels, decision, masker.classifier)
    families = {
        "brush": {f"{mm} mm": brush(scan, mm) for mm in (2, 3, 4.5, 6, 8, 11, 15, 20)},
        "supervoxels": {
            f"size {level}, {mm} mm": supervoxels(canvas, level, mm)
            for level, mm in (
                (0, 0),
                (1, 0),
                (2, 0),
                (3, 0),
                (4, 0),
                (0, 5),
                (0, 10),
                (0, 20),
                (4, 20),
            )
        },
    }
    automatic = masker.mask(scan).labels.voxels > 0
    for title, start in (
        ("From the automatic mask", automatic),
        ("From nothing", automatic & False),
    ):
        print(f"{title}: Dice after {COUNTS} clicks")
        curves = {}
        for family, tools in families.items():
            runs = {name: annotate(start, truth, [tool]) for name, tool in tools.items()}
            best = max(runs, key=lambda name: runs[name][0][-1])
            varied, mask = annotate(start, truth, list(tools.values()))
            for name, scores in ((best, runs[best][0]), ("best at each click", varied)):
                curves[family, name == best] = scores
                print(f"  {family}, {name}: " + ", ".join(f"{scores[n]:.3f}" for n in COUNTS))
        for fixed in (True, False):
            needed = np.searchsorted(curves["supervoxels", fixed], curves["brush", fixed][-1])
            print(
                f"  clicks to match the brush's 100, {'one size' if fixed else 'any size'}: "
                f"{needed if needed <= 100 else 'over 100'}"
            )
        lesson = learn(
            canvas,
            lambda index, mask=mask: mask[tuple(index.T)],
            Strokes.none(canvas, start is automatic),
        )
        for piece, label in ((lesson.added, True), (lesson.removed, False)):
            if piece:
                mask[tuple(piece.indices().T)] = label
        print(f"  then Learn from my strokes: {overlap(mask, truth)['dice']:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None)
