"""Scripted annotators, who mend one error with supervoxels or with a brush and count their clicks.

Both click at random, anywhere well inside what is left of the error. A click that would bring the
spill to 10% is undone, and still counts.
"""

import numpy as np
from scipy import ndimage

from bone_masking.painting.covering import dilated
from bone_masking.painting.things import THING_LEVEL
from bone_masking.supervoxels.cortex import cortex_like
from bone_masking.supervoxels.grid import slices_of

MOST_CLICKS = 30  # An error that is not fixed by then counts as this many.
MENDED, SPILT = 0.9, 0.1
RADII_MM = (2, 3, 4.5, 6, 8, 11, 15, 20, 30)
RANGES_HU = (
    *((low, np.inf) for low in (-np.inf, -30, 50, 100, 150, 250)),
    *((-np.inf, high) for high in (150, 250, 400)),
)
_WELL_INSIDE_MM = 7  # The side of a cube. Well inside, it holds 80% as much error as anywhere.
_BLURRED_HU = 100


class Mending:
    """One error, in a box of its scan, and how much of it is mended so far.

    With `blurred_rim` False, the voxels that either answer suits count neither way: the outermost
    of a true bone, unless they are cortex, and those just outside it that are over 100 HU.
    """

    def __init__(self, wrong, error, blurred_rim):
        scan = wrong.things.canvas.scan
        margin = np.ceil(RADII_MM[-1] / scan.spacing).astype(int) + 1
        self.start = np.maximum(error.indices.min(0) - margin, 0)
        box = slices_of(self.start, error.indices.max(0) + margin + 1)
        self.hounsfield, self.spacing, truth = scan.voxels[box], scan.spacing, wrong.truth[box]
        self._wrong, self._label = wrong, error.missed
        self._harmed = (truth != error.missed) & (wrong.mask[box] != error.missed)
        self._error = np.zeros_like(truth)
        self._error[tuple((error.indices - self.start).T)] = True
        self._inner = slices_of(
            error.indices.min(0) - self.start, error.indices.max(0) - self.start + 1
        )
        self._allowed = SPILT * len(error.indices)
        if not blurred_rim:
            inner = truth & dilated(~truth) & ~cortex_like(self.hounsfield)
            inner &= ~ndimage.binary_erosion(truth, border_value=1)
            outer = ndimage.binary_dilation(truth) & ~truth & (self.hounsfield > _BLURRED_HU)
            self._harmed &= ~(inner | outer)
            if (self._error & ~(inner | outer)).any():
                self._error &= ~(inner | outer)
        self.size = self._error.sum()
        self.restart()

    def restart(self):
        self.left, self._unharmed = self._error.copy(), self._harmed.copy()
        self.mended = self.spilt = 0
        self._spots, self._random = None, np.random.default_rng(0)

    @property
    def fixed(self):
        return self.mended >= MENDED * self.size

    def spot(self):
        """An index in the box, well inside what is left."""
        if self._spots is None:
            left = self.left[self._inner]
            cube = 2 * np.round(_WELL_INSIDE_MM / 2 / self.spacing - 0.4).astype(int) + 1
            around = ndimage.uniform_filter(left.astype("f4"), cube, mode="constant") * left
            self._spots = np.argwhere(around >= 0.8 * around.max()) + [s.start for s in self._inner]
        return self._random.choice(self._spots)

    def effect(self, box, mask):
        """What painting a mask of part of the box would mend, and spill."""
        return (np.count_nonzero(voxels[box] & mask) for voxels in (self.left, self._unharmed))

    def allows(self, spilt):
        return self.spilt + spilt < self._allowed

    def paint(self, box, mask, spilt_elsewhere=0):
        mended, spilt = self.effect(box, mask)
        if self.allows(spilt + spilt_elsewhere):
            self.left[box] &= ~mask
            self._unharmed[box] &= ~mask
            self.mended += mended
            self.spilt += spilt + spilt_elsewhere
            self._spots = None

    def in_box(self, patch):
        """A patch of the scan as `paint` takes it, with what it would spill beyond the box."""
        low = np.clip(patch.start - self.start, 0, self.left.shape)
        high = np.clip(patch.start + patch.mask.shape - self.start, 0, self.left.shape)
        within = slices_of(*(bound + self.start - patch.start for bound in (low, high)))
        whole = slices_of(patch.start, patch.start + patch.mask.shape)
        beyond = patch.mask & (self._wrong.truth[whole] != self._label)
        beyond &= self._wrong.mask[whole] != self._label
        beyond[within] = False
        return slices_of(low, high), patch.mask[within], np.count_nonzero(beyond)


def supervoxel_clicks(things, mending):
    """Starts at the default size. Sees the highlight, and pays a click for each change of size."""
    canvas, level, clicks, patches = things.canvas, THING_LEVEL, 0, {}
    mending.restart()
    while not mending.fixed and clicks < MOST_CLICKS:
        supervoxel = canvas.owners(mending.spot()[None] + mending.start)[0]
        options = []
        for other, steps in _levels_from(things, supervoxel, level):
            key = other, things.groups[other, supervoxel]
            if key not in patches:
                patches[key] = mending.in_box(canvas.piece(things.at(supervoxel, other)))
            box, mask, elsewhere = patches[key]
            mended, spilt = mending.effect(box, mask)
            if mending.allows(spilt + elsewhere):
                finishes = mending.mended + mended >= MENDED * mending.size
                worth = (mended - spilt - elsewhere) / (1 + steps)
                options.append((finishes and steps <= 2, worth, steps, other, patches[key]))
        clicks += 1
        if options:
            _, _, steps, level, patch = max(options, key=lambda option: option[:2])
            clicks += steps
            mending.paint(*patch)
    return min(clicks, MOST_CLICKS)


def _levels_from(things, supervoxel, level):
    """Each level that the wheel reaches, with how many steps that takes."""
    yield level, 0
    for direction in (-1, 1):
        at, steps = level, 0
        while at != (at := things.next_level(supervoxel, at, direction)):
            steps += 1
            yield at, steps


def brush_clicks(mending):
    """With the radius and the range of density that are best for this error, which cost nothing."""
    best = MOST_CLICKS
    for low, high in RANGES_HU:
        mending.restart()
        paintable = (mending.hounsfield > low) & (mending.hounsfield < high)
        if np.count_nonzero(mending.left & paintable) < MENDED * mending.size:
            continue
        for radius in reversed(RADII_MM):
            mending.restart()
            for clicks in range(1, best):
                box, ball = _ball(mending, mending.spot(), radius)
                mending.paint(box, ball & paintable[box])
                if mending.fixed:
                    best = clicks
                    break
    return best


def _ball(mending, middle, radius):
    reach = (radius // mending.spacing).astype(int)
    box = slices_of(
        np.maximum(middle - reach, 0), np.minimum(middle + reach + 1, mending.left.shape)
    )
    offsets = zip(np.ogrid[box], middle, mending.spacing, strict=True)
    return box, sum(
        np.square((axis - at) * mm, dtype="f4") for axis, at, mm in offsets
    ) <= radius**2
