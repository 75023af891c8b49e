"""Scores `measure`: on made spines, against masks, on altered scans, and by what it flags.

Usage: PYTHONPATH=Testing python -m benchmarks.measures CORPUS [PART ...] [--pictures FOLDER]

The parts are made, masks, steadiness and flags. Together they take about three minutes on one core.
`--pictures` keeps the page of each scan that has a flag.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage

from made_spine import known_numbers, made_spine
from vertebra_labeler.measurer import Measurer
from vertebra_labeler.measuring.density import density_in, region_in
from vertebra_labeler.measuring.measurements import assess
from vertebra_labeler.measuring.reasons import NO_MEANING, Untrusted
from vertebra_labeler.measuring.shape import shape_of
from vertebra_labeler.measuring.sites import sites_of
from vertebra_labeler.outputs.report_page import draw_page
from vertebra_labeler.reading import Scan, open_scan, read_scan, read_volume
from vertebra_labeler.shared.base.corpus import centres_of
from vertebra_labeler.shared.base.levels import LABEL_OF_LEVEL
from vertebra_labeler.shared.base.sampling import hounsfield_at
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.nets.resampling import binned
from vertebra_labeler.shared.simulation.deformation import rotation

MADE_SEEDS = range(100, 112)
MASKED = {
    "people's masks, never trained on": ("s0002", "s0009", "verse008"),
    "people's masks, trained on": ("s0289", "s0327", "verse005", "verse006"),
    "TotalSegmentator's masks, never trained on": ("LIDC-IDRI-0001", "TotalSeg-example"),
}
# Every scan with slices of 2 mm or less that the network never trained on. None shows a lordosis,
# so a held-out scan with thicker slices and a training scan with thin ones follow.
THIN = ("LIDC-IDRI-0004", "LIDC-IDRI-0314", "R01-001", "s0002", "s0009", "verse008")
STEADY = (*THIN, "KiTS-00001", "s0327")
TURNS = 15 * np.eye(3)
CURVES = ("cobb", "kyphosis", "lordosis")


def heights_of(row):
    return np.array([row.height_anterior_mm, row.height_middle_mm, row.height_posterior_mm])


def report(title, errors):
    print(title)
    for name, values in errors.items():
        sizes = np.abs(values).ravel()
        print(
            f"  {name}: mean {sizes.mean():.2f}, 95th centile {np.percentile(sizes, 95):.2f}, "
            f"largest {sizes.max():.2f}, bias {np.mean(values):+.2f}, of {sizes.size}",
            flush=True,
        )


def made(measurer, options):
    errors, empty = defaultdict(list), 0
    for seed in MADE_SEEDS:
        scan, labelling, bodies = made_spine(seed)
        found = measurer.bodies(scan, sites_of(labelling))
        result = assess(labelling, {body.site: body for body in found}, Scan(scan))
        for row, body in zip(result.vertebrae[:-1], bodies, strict=False):
            if row.no_heights:
                empty += 1
                continue
            normals = np.array([row.body.upper_normal, row.body.lower_normal])
            cosines = np.minimum((normals * body.normals).sum(1), 1)
            errors["height, mm"] += list(heights_of(row) - body.heights)
            errors["endplate's direction, degrees"] += list(np.degrees(np.arccos(cosines)))
            if not row.no_density:
                errors["density, HU"].append(row.trabecular_hu - body.marrow_hu)
        for name, degrees in known_numbers(bodies).items():
            if curve := getattr(result, name):
                errors[f"{name}, degrees"].append(curve.degrees - degrees)
    report(f"{len(MADE_SEEDS)} made spines, {empty} bodies without heights", errors)
    print(f"  heights within 1 mm: {(np.abs(errors['height, mm']) <= 1).mean():.1%}")


def masks(measurer, options):
    for title, cases in MASKED.items():
        errors, empty = defaultdict(list), []
        for case in cases:
            folder = options.corpus / "scans" / case
            scan, mask = open_scan(folder / "ct.nii.gz"), read_volume(folder / "vertebrae.nii.gz")
            for row in measurer.measure(scan, centres_of(folder)).vertebrae:
                if row.no_heights:
                    if row.no_heights != NO_MEANING:
                        empty.append(f"{case} {row.level}: {row.no_heights}")
                elif shape := masked_shape(mask, row):
                    errors["height, mm"] += list(heights_of(row) - shape.heights)
                    if not row.no_density:
                        errors["density, HU"] += density_error(scan.volume, shape, row)
        report(f"{title} (without heights: {'; '.join(empty)})", errors)


def masked_shape(mask, row):
    """The same geometry, of the mask in place of the network's outline."""
    near = mask.around(row.body.site.centre, 60)
    own = (near.voxels == LABEL_OF_LEVEL[row.level]).astype(np.float32)
    smooth = ndimage.gaussian_filter(own, 0.6 / near.spacing)
    return shape_of(near.with_voxels(smooth - 0.5), row.body.site)


def density_error(scan, shape, row):
    try:
        return [row.trabecular_hu - density_in(scan, region_in(shape, scan.spacing.max()))]
    except Untrusted:
        return []


def turned(scan, turn):
    """The patient turned in a scanner with the same voxels, and the move that does it."""
    middle = scan.corners().mean(0)

    def move(points):
        return (points - middle) @ turn.T + middle

    corners = scan.to_index(move(scan.corners()))
    affine = scan.affine.copy()
    affine[:3, 3] = scan.to_lps(corners.min(0))
    grid = Volume(np.empty(np.ptp(corners, axis=0).astype(int), bool), affine)
    return grid.with_voxels(hounsfield_at(scan, (grid.points() - middle) @ turn + middle)), move


def thickened(scan, millimetres):
    """Means over thicker slices, of the scan cut into half millimetres."""
    parts = round(scan.spacing[0] / 0.5)
    affine = scan.affine * [1 / parts, 1, 1, 1]
    affine[:3, 3] = scan.to_lps((0.5 / parts - 0.5, 0, 0))
    fine = Volume(scan.voxels.repeat(parts, 0), affine)
    return binned(fine, (2 * millimetres, 1, 1)), lambda points: points


def steadiness(measurer, options):
    """Each altered scan is labelled afresh, and its vertebrae are paired by their places."""
    errors = defaultdict(lambda: defaultdict(list))
    for case in STEADY:
        folder = options.corpus / "scans" / case
        scan = read_scan(folder / "ct.nii.gz").around(list(centres_of(folder).values()), 85)
        before = measurer.measure(Scan(scan))
        altered = [("turned by 15 degrees", turned(scan, rotation(*t))) for t in TURNS]
        if scan.spacing[0] <= 2:
            altered += [(f"cut to {mm} mm slices", thickened(scan, mm)) for mm in (3, 5)]
        for title, (other, move) in altered:
            compare(before, measurer.measure(Scan(other)), move, errors[title])
    for title, own in errors.items():
        report(f"Scans {title}", own)


def compare(before, after, move, errors):
    places = np.array([vertebra.position for vertebra in after.labelling.vertebrae])
    for row, vertebra in zip(before.vertebrae, before.labelling.vertebrae, strict=True):
        distances = np.linalg.norm(places - move(np.array(vertebra.position)), axis=1)
        other = after.vertebrae[distances.argmin()]
        if distances.min() < 10 and not (row.no_heights or other.no_heights):
            errors["height, mm"] += list(heights_of(other) - heights_of(row))
            errors["height loss, %"].append(other.height_loss_percent - row.height_loss_percent)
        if distances.min() < 10 and not (row.no_density or other.no_density):
            errors["density, HU"].append(other.trabecular_hu - row.trabecular_hu)
    for name in CURVES:
        if getattr(before, name) and getattr(after, name):
            change = getattr(after, name).degrees - getattr(before, name).degrees
            errors[f"{name}, degrees"].append(change)


def flags(measurer, options):
    """Lists every vertebra in a Genant band, from the labeller's own points."""
    reasons, measured = defaultdict(int), 0
    with (options.corpus / "cases.csv").open() as table:
        cases = [row["case"] for row in csv.DictReader(table) if row["folder"] == "scans"]
    for case in cases:
        scan = open_scan(options.corpus / "scans" / case / "ct.nii.gz")
        result = measurer.measure(scan)
        for row in result.vertebrae:
            reasons[row.no_heights] += 1
            measured += not row.no_heights
        if flagged := [row for row in result.vertebrae if row.worth_a_look]:
            print(f"  {case}:", *(f"{r.level} {r.height_loss_percent}%" for r in flagged))
            if options.pictures:
                options.pictures.mkdir(parents=True, exist_ok=True)
                draw_page(result, scan).save(options.pictures / f"{case}.png")
    del reasons[""]
    print(f"{measured} vertebrae of {len(cases)} scans have heights. The others: {dict(reasons)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (made, masks, steadiness, flags)}
    parser = argparse.ArgumentParser()
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--pictures", type=Path)
    arguments, loaded = parser.parse_args(), Measurer(device="cpu")
    for name in arguments.parts:
        parts[name](loaded, arguments)
