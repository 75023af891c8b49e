"""Counts the clicks that mend an error, with supervoxels and with a brush, and scores the review.

Usage: PYTHONPATH=Testing python -m benchmarks.clicks DATA [--tuning] [--seed N]

An error is fixed when 90% of it is mended, and what is spilt is under 10% of its volume. With
--tuning, it runs on the scans that guided most of the design, in place of the others.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.annotators import MOST_CLICKS, Mending, brush_clicks, supervoxel_clicks
from benchmarks.wrong_masks import scans_asked_for
from bone_masking.painting.review import review_stops

SEEDED_PER_KIND = 4  # In each scan.
STOPS = 10
SCORINGS = {True: "Every voxel counts", False: "The blurred rim counts neither way"}


@dataclass(frozen=True)
class Result:
    missed: bool
    real: bool
    millilitres: float
    reviewed: float  # How much of that lies in the review's first stops.
    clicks: dict  # For each scoring, with supervoxels and with the brush.


def results_of(wrong):
    canvas = wrong.things.canvas
    in_stops = np.zeros(canvas.count, bool)
    for stop in review_stops(wrong.things, canvas.automatic, in_stops.copy())[:STOPS]:
        in_stops[stop.supervoxels] = True
    voxel = canvas.scan.spacing.prod() / 1000
    for error in wrong.errors:
        mendings = {scoring: Mending(wrong, error, scoring) for scoring in SCORINGS}
        yield Result(
            error.missed,
            error.what != "seeded",
            len(error.indices) * voxel,
            in_stops[canvas.owners(error.indices)].sum() * voxel,
            {
                scoring: (supervoxel_clicks(wrong.things, mending), brush_clicks(mending))
                for scoring, mending in mendings.items()
            },
        )


def score(scan, seed):
    seeder = scan.seeder(seed)
    seeded = seeder.false(SEEDED_PER_KIND)
    seeded += seeder.missed(len(seeded))
    results = [*results_of(scan.with_seeded(seeder, seeded)), *results_of(scan.with_real())]
    print(f"{scan.name}: {len(results)} errors", flush=True)
    return results


def report(results):
    groups = {"All": results}
    for real, origin in ((False, "Seeded"), (True, "Real")):
        groups[origin] = [result for result in results if result.real == real]
        for missed, kind in ((True, "missed"), (False, "false")):
            groups[f"{origin}, {kind}"] = [r for r in groups[origin] if r.missed == missed]
    groups = {name: group for name, group in groups.items() if group}
    for scoring, title in SCORINGS.items():
        print(f"\n{title}. Supervoxels / brush:")
        for name, group in groups.items():
            clicks = np.array([result.clicks[scoring] for result in group])
            figures = np.median(clicks, 0), clicks.sum(0), (clicks == MOST_CLICKS).sum(0)
            median, total, unfixed = (f"{ours:g} / {brush:g}" for ours, brush in figures)
            print(
                f"  {name}, {len(group)} errors: median {median}, total {total} "
                f"({np.divide(*clicks.sum(0)):.3f}), not fixed in {MOST_CLICKS} clicks {unfixed}"
            )
    print(f"\nThe share of the errors' volume in the review's first {STOPS} stops:")
    for name, group in groups.items():
        wrong, held = np.sum([(result.millilitres, result.reviewed) for result in group], 0)
        print(f"  {name}: {held / wrong:.3f} of {wrong:.0f} mL")


if __name__ == "__main__":
    scans, seed = scans_asked_for(__doc__)
    report([result for scan in scans for result in score(scan, seed)])
