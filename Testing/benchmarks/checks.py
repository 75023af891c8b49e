"""Counts what the labeller does with held-out scans under altered headers.

Usage: PYTHONPATH=Testing python -m benchmarks.checks [HEADER...]
"""

import sys
from collections import Counter

import numpy as np

from samples import CORPUS
from vertebra_labeler.detection.spacing import stretched
from vertebra_labeler.errors import ScanError
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.reading import read_scan
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.tables import read_table
from vertebra_labeler.shared.base.volume import Volume

HEADERS = {
    "true": lambda scan: scan,
    "65%": lambda scan: stretched(scan, [0.65] * 3),
    "40%": lambda scan: stretched(scan, [0.4] * 3),
    "broad": lambda scan: stretched(scan, (1, 1.3, 1.3)),
    "lost": lambda scan: Volume.axial(scan.voxels, 1, np.zeros(3)),
    "slices-halved": lambda scan: stretched(scan, (0.5, 1, 1)),
    "slices-doubled": lambda scan: stretched(scan, (2, 1, 1)),
    "pixels-halved": lambda scan: stretched(scan, (1, 0.5, 0.5)),
    "pixels-doubled": lambda scan: stretched(scan, (1, 2, 2)),
    "exchanged": lambda scan: stretched(scan, scan.spacing[::-1] / scan.spacing),
    "centimetres": lambda scan: stretched(scan, [0.1] * 3),
}


def outcome(labeller, scan, altered, truth):
    try:
        vertebrae = labeller.label(altered).vertebrae
    except ScanError:
        return "refused"
    for vertebra in vertebrae:
        place = scan.to_lps(altered.to_index(vertebra.position))
        away = {level: np.linalg.norm(centre - place) for level, centre in truth.items()}
        nearest = min(away, key=away.get)
        # A level that the reference does not mark may lie next to its last one.
        reach = 20 if vertebra.level in truth else 8
        if vertebra.sure and nearest != vertebra.level and away[nearest] < reach:
            return "wrong and sure"
    return "labelled" if vertebrae else "no spine"


def main(names):
    labeller = Labeller(device="cpu")
    counts = {name: Counter() for name in names or HEADERS}
    for row in read_table(CORPUS / "cases.csv", ("case", "folder", "split")):
        if row["folder"] == "scans" and row["split"] != "train":
            folder = CORPUS / "scans" / row["case"]
            scan = read_scan(folder / "ct.nii.gz")
            truth = read_centres(folder / "centres.mrk.json")
            for name, count in counts.items():
                count[outcome(labeller, scan, HEADERS[name](scan), truth)] += 1
    for name, count in counts.items():
        print(name, dict(count))


if __name__ == "__main__":
    main(sys.argv[1:])
