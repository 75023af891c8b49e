"""Masks with known errors, on scans that the bone model never trained on.

The truth is the shipped model's own mask. Seeded errors are put into the network's output, as sure
as the network ever is, so that no trace of the right edges is left. Real errors are those of the
first released model. `real_errors.csv` lists the places, in LPS millimetres, where a model that
looked at pictures judged the first one wrong and the shipped one right.
"""

import argparse
import csv
import functools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bone_masking.masker import Masker
from bone_masking.painting.canvas import Canvas
from bone_masking.painting.covering import dilated
from bone_masking.painting.things import Things
from bone_masking.stages import DEFAULT_STAGES
from bone_masking.supervoxels.grid import box_of, on_grid, slices_of, working_scan
from bone_masking.supervoxels.refinement import Refiner
from bone_masking.training.seeded_errors import LEAST_ML, MOST_ML, SURE_LOGIT, Seeder
from samples import ROOT
from vertebra_labeler.reading import read_scan

FIRST_RELEASE = "81d63f2"
TUNING_SCANS = ("LIDC-IDRI-0001", "LIDC-IDRI-0003", "ACRIN-NSCLC-FDG-PET-042", "Pelvic-Ref-005")
SCORING_SCANS = (
    *("s0002", "s0009", "TotalSeg-example", "LCTSC-S1-104", "R01-001", "LIDC-IDRI-0314"),
    *("HCC_007", "VHF_right_leg", "STS_049"),
)
_SITE_MM = 4  # A real error must come this near to its listed place.


@dataclass(frozen=True)
class Error:
    missed: bool
    what: str  # "seeded", or what a real one is.
    indices: np.ndarray  # Of its voxels in the scan.


@dataclass(frozen=True)
class WrongMask:
    things: Things
    mask: np.ndarray
    truth: np.ndarray
    errors: list[Error]


@functools.cache
def shipped_masker():
    return Masker()


@functools.cache
def first_masker():
    """The first released model, from the repository's history."""
    folder = tempfile.TemporaryDirectory()
    tree = f"{FIRST_RELEASE}:BoneMasking/bone_masking/weights"
    archive = subprocess.check_output(["git", "archive", tree], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder.name], input=archive, check=True)
    masker = Masker(folder.name)
    masker.load()
    folder.cleanup()
    return masker


def scans_asked_for(usage):
    """The scans that the command line chooses, each read when it is needed, and its seed."""
    parser = argparse.ArgumentParser(description=usage)
    parser.add_argument("data")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    names = TUNING_SCANS if options.tuning else SCORING_SCANS
    return (HeldOutScan(options.data, name) for name in names), options.seed


class HeldOutScan:
    def __init__(self, data, name):
        self.name, self.folder = name, next(Path(data).glob(f"*/{name}/ct.nii.gz")).parent
        self.scan = read_scan(self.folder / "ct.nii.gz")
        self.working = working_scan(self.scan)
        self._parsed = self._parse(shipped_masker())
        self._chosen = shipped_masker().decide(self._parsed, DEFAULT_STAGES, {})[1]
        self.truth = self._mask(self._parsed, self._chosen)

    def seeder(self, seed):
        return Seeder(self._parsed, self._chosen, np.random.default_rng(seed))

    def with_seeded(self, seeder, seeded):
        """The mask of a network that made these errors."""
        parsed = seeder.parsed_with((error, SURE_LOGIT) for error in seeded)
        things, mask = self._decided(shipped_masker(), parsed)
        errors = []
        for error in seeded:
            start, stop = np.transpose([(part.start, part.stop) for part in error.box])
            region = self.working.cropped(start, stop).with_voxels(dilated(error.voxels))
            errors += self._error(mask, region, error.missed, "seeded")
        return WrongMask(things, mask, self.truth, errors)

    def with_real(self):
        """The first model's mask, with those of its listed errors that the shipped one lacks."""
        things, mask = self._decided(first_masker(), self._parse(first_masker()))
        with Path(__file__).with_name("real_errors.csv").open() as table:
            sites = [row for row in csv.DictReader(table) if row["case"] == self.name]
        errors = []
        for missed, more, less in ((True, self.truth, mask), (False, mask, self.truth)):
            # The two models differ by a voxel along most edges, which joins no error to another.
            pieces = self.scan.with_voxels(ndimage.label(more & ~dilated(less))[0])
            for site in (site for site in sites if (site["error"] == "missed") == missed):
                point = [float(site[axis]) for axis in ("left", "posterior", "superior")]
                near = pieces.around(point, _SITE_MM).voxels
                if near.any():
                    piece = pieces.voxels == np.bincount(near[near > 0]).argmax()
                    pieces.voxels[piece] = 0
                    region = self.scan.with_voxels(dilated(piece)).cropped(*box_of(piece, 2))
                    errors += self._error(mask, region, missed, site["what"])
        return WrongMask(things, mask, self.truth, errors)

    def _parse(self, masker):
        return masker.parse(self.working)

    def _mask(self, parsed, chosen):
        return Refiner(self.scan, parsed.channels, parsed.supervoxels.labels).mask(chosen)

    def _decided(self, masker, parsed):
        decision = masker.decide(parsed, DEFAULT_STAGES, {})
        canvas = Canvas.build(self.scan, parsed.channels, parsed.supervoxels, decision)
        return Things.of(canvas, canvas.automatic), self._mask(parsed, decision[1])

    def _error(self, mask, region, missed, what):
        """The largest wrong piece in a region, as a list of one, or none if it is out of range."""
        part = self.scan.around(region.corners(), 0)
        start = np.rint(self.scan.to_index(part.affine[:3, 3])).astype(int)
        box = slices_of(start, start + part.shape)
        wrong = (self.truth[box] == missed) & (mask[box] != missed) & on_grid(region, part)
        pieces = ndimage.label(wrong, np.ones((3, 3, 3)))[0]
        indices = np.argwhere(pieces == np.bincount(pieces[wrong], minlength=1).argmax()) + start
        fits = LEAST_ML <= len(indices) * self.scan.spacing.prod() / 1000 <= MOST_ML
        return [Error(missed, what, indices)] if wrong.any() and fits else []
