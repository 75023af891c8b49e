"""Checking a scan's spacing against its anatomy, by looking at the spine under other spacings.

A *stretch* is three factors, which multiply the spacing along the axes of a reoriented scan:
(superior, posterior, left). If an even stretch shows the spine best, the patient is small. If only
an uneven one does, or one that shrinks the scan, no patient has that shape and the header is wrong.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import has_blank_geometry
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .clarity import Sighting, sighting_of
from .localising import localise
from .observing import observe
from .projections import spine_region

Stretch = tuple[float, ...]
NO_STRETCH = (1.0, 1.0, 1.0)

_STEP = 2**0.5  # The networks put up with an error of this factor, so finer steps show no more.
_SIZES = (1, 2, 4, 0.5, 10)  # The last is for centimetres that were taken for millimetres.
_LARGEST_ENLARGEMENT = 4.1  # It makes an adult of a newborn.
_GROSS_UNEVENNESS = 1.9
_LARGEST_SECTION_MM2 = 140_000  # An obese trunk's. Nothing is enlarged beyond it.
_SLICE_FACTORS = (2, 0.5, 4, 0.25)
# Lengthwise, both ways across, and each way across.
_DIRECTIONS = np.array([[1, 0, 0], [0, 1, 1], [0, 1, 0], [0, 0, 1]])

# Levels of a `Sighting`'s score, which steer the search.
_NEAR_SCORE = 0.6  # From here, small steps lead to the best stretch.
_UNBEATABLE_SCORE = 0.85  # No other stretch can gain enough over it.

# What the best stretch needs, with its safe score, before anything is done about it.
_FEWEST_VERTEBRAE = 3
_CONVINCING_SCORE = 0.55
_GAIN_TO_USE = 0.03  # Over the header's spacing.
_GAIN_TO_REFUSE = 0.12  # Over the best stretch that a patient's size could explain.
_GAIN_TO_REFUSE_ONES = 0.03
# Short of that, a plain score over both of these puts the spacing in doubt.
_GAIN_TO_DOUBT = 0.15
_FAINT_SCORE = 0.4

# A trial looks at a part of the scan, on a coarse grid, so as to take about 50 ms.
_TRIAL_VOXEL_MM = 2.1
_TRIAL_REACH_MM = 200
_TRIAL_ROWS = 128
_UPENDED_LOGIT = -1.0
_REAL_SPINE_CLARITY = 0.3  # Below this, the localiser may have followed another bone.


def stretched(scan: Volume, stretch: ArrayLike) -> Volume:
    """The same voxels, with the spacing of each axis multiplied by its factor."""
    return Volume(scan.voxels, scan.affine * np.append(stretch, 1))


class Fit(NamedTuple):
    """How a scan whose spacing is not refused is best labelled."""

    stretch: Stretch = NO_STRETCH
    in_doubt: bool = False  # Another spacing shows more, but too little to be sure of it.


def fit_spacing(networks: LoadedNetworks, scan: Volume) -> Fit:
    """Judges the spacing of a reoriented scan. Raises `ScanError` if its anatomy shows it wrong."""
    trials = _Trials(networks, scan)
    header = trials.look(NO_STRETCH)
    if header.is_plain_adult:
        return Fit()
    _search(trials)

    # A lost spacing becomes 1 x 1 x 1 mm, so that spacing gets less benefit of the doubt.
    is_ones = np.allclose(scan.spacing, 1)
    error = trials.best(_is_no_patients_size if is_ones else _is_gross)
    gain = _GAIN_TO_REFUSE_ONES if is_ones else _GAIN_TO_REFUSE
    if trials.beats(error, trials.best(_is_a_patients_size), gain):
        raise ScanError(_complaint(scan, error))
    if header.is_adult and header.score >= _NEAR_SCORE:
        return Fit()

    best = trials.best(lambda stretch: trials.look(stretch).vertebrae >= _FEWEST_VERTEBRAE)
    if not trials.beats(best, NO_STRETCH, _GAIN_TO_USE):
        return Fit(in_doubt=trials.score(best) > max(header.score + _GAIN_TO_DOUBT, _FAINT_SCORE))
    # Cubic voxels that lost their spacing look just like a child's. The lost origin tells.
    if has_blank_geometry(scan):
        raise ScanError(_complaint(scan, best))
    return Fit(best)


class _Trials:
    """The looks taken so far at one scan, each under a stretch."""

    def __init__(self, networks: LoadedNetworks, scan: Volume):
        self.scan = scan
        self._networks = networks
        self._sightings: dict[Stretch, Sighting] = {}
        self._focus = (scan.shape - 1) / 2  # The index around which to look.

    def look(self, stretch: ArrayLike) -> Sighting:
        """The sighting under a stretch, which may be one factor for all axes."""
        key = tuple(np.broadcast_to(stretch, 3).astype(float).round(4).tolist())
        if key not in self._sightings:
            self._sightings[key] = self._look(key)
        return self._sightings[key]

    def score(self, stretch: ArrayLike) -> float:
        return self.look(stretch).score

    def best(self, kind: Callable[[Stretch], bool] | None = None) -> Stretch:
        """The stretch with the highest score so far, of all or of one kind."""
        return max(filter(kind, self._sightings), key=self.score, default=NO_STRETCH)

    def beats(self, stretch: Stretch, rival: Stretch, gain: float) -> bool:
        """Whether `stretch` shows a convincing spine, and a better one than `rival` does."""
        seen = self.look(stretch)
        needed = max(self.score(rival) + gain, _CONVINCING_SCORE)
        return seen.vertebrae >= _FEWEST_VERTEBRAE and seen.safe_score > needed

    def _look(self, stretch: Stretch) -> Sighting:
        whole = stretched(self.scan, stretch)
        is_first = not self._sightings
        part = whole if is_first else whole.around(whole.to_lps(self._focus), _TRIAL_REACH_MM)
        spine = localise(self._networks["localiser"], _thinned(part, _TRIAL_VOXEL_MM))
        if spine is None:
            return Sighting()
        line = spine.line()
        spare = max(len(line) - _TRIAL_ROWS, 0) // 2
        line = line.at(np.arange(len(line))[spare:][:_TRIAL_ROWS])
        region = spine_region(part, line.points)
        seen = observe(self._networks["btrfly"], region, line)
        sightings = [sighting_of(seen.evidence)]
        if seen.upright < _UPENDED_LOGIT:  # A header that lost its spacing may have lost this too.
            seen = observe(self._networks["btrfly"], region, line.upended())
            sightings.append(sighting_of(seen.evidence))
        best = max(sightings, key=lambda sighting: sighting.score)
        if is_first and best.clarity > _REAL_SPINE_CLARITY:
            self._focus = whole.to_index(line.points[len(line) // 2])
        return best


def _search(trials: _Trials) -> None:
    """Takes looks until it is known whether a wrong spacing explains the scan better than size."""
    largest = np.sqrt(_LARGEST_SECTION_MM2 / _section_mm2(trials.scan))
    sizes = [size for size in _SIZES if size <= max(largest, 1)]
    header_shows_spine = trials.look(NO_STRETCH).clarity > 0
    for size in [_STEP, *sizes] if header_shows_spine else sizes:
        trials.look(size)
        if trials.score(trials.best(_is_a_patients_size)) >= _UNBEATABLE_SCORE:
            return
    for stretch in _exchanges(trials.scan):
        trials.look(stretch)
    # Far from the true spacing, the score gives no hint of the way to it, so take long strides.
    # The localiser mostly finds a spine of the right width, whatever its length.
    for size, factor in itertools.product(sizes, _SLICE_FACTORS):
        if trials.score(trials.best()) >= _NEAR_SCORE:
            break
        if trials.look(size).clarity or (header_shows_spine and size * factor == 1):
            trials.look((size * factor, size, size))
    _climb(trials)
    # Give a small patient every chance, at the sizes between the best stretch's factors.
    best = trials.best()
    for size in _STEP ** np.arange(5):
        if min(best) / _STEP < size < max(best) * _STEP:
            trials.look(size)


def _climb(trials: _Trials) -> None:
    """Steps from the best stretch to better ones, for as long as there are any."""
    start = None
    while start != trials.best() and trials.score(trials.best()) > 0:
        start = trials.best()
        for direction, sign in itertools.product(_DIRECTIONS, (1, -1)):
            stretch = start * _STEP ** (sign * direction)
            if _keeps_pixels_square(trials.scan, stretch):
                trials.look(stretch)


def _keeps_pixels_square(scan: Volume, stretch: Array) -> bool:
    """Whether a scanner could give this spacing. Other stretches would only add lucky scores."""
    spacing = np.sort(scan.spacing * stretch)
    has_equal_pair = np.isclose(spacing[1:], spacing[:-1], rtol=0.02).any()
    return bool(has_equal_pair or np.isclose(stretch[1], stretch[2]))


def _exchanges(scan: Volume) -> list[Array]:
    """The stretches that undo an exchange of two axes' spacings, where that would matter."""
    stretches = []
    for order in ([1, 0, 2], [2, 1, 0], [0, 2, 1]):
        stretch = scan.spacing[order] / scan.spacing
        if stretch.max() > _STEP:
            stretches.append(stretch)
    return stretches


def _is_a_patients_size(stretch: Stretch) -> bool:
    return max(stretch) < 1.05 * min(stretch) and 0.95 < stretch[0] < _LARGEST_ENLARGEMENT


def _is_no_patients_size(stretch: Stretch) -> bool:
    return not _is_a_patients_size(stretch)


def _is_gross(stretch: Stretch) -> bool:
    """Whether it undoes an error that is too large to be a difference between patients."""
    is_uneven = max(stretch) > _GROSS_UNEVENNESS * min(stretch)
    return is_uneven or max(stretch) < 1 or min(stretch) > _LARGEST_ENLARGEMENT


def _section_mm2(scan: Volume) -> float:
    """The area of the body's largest axial section."""
    coarse = _thinned(scan, max(scan.shape * scan.spacing) / 32)
    voxels: Array = np.nan_to_num(coarse.voxels, nan=AIR_HU)
    solid = voxels > max(AIR_HU / 2, voxels.min())  # A narrow window raises air to its minimum.
    return float(max(solid.sum((1, 2)).max(), 1) * coarse.spacing[1:].prod())


def _thinned(scan: Volume, spacing: float) -> Volume:
    """A view of every so many voxels, at no more than `spacing` millimetres where possible."""
    steps = np.maximum(spacing // scan.spacing, 1).astype(int)
    voxels = scan.voxels[:: steps[0], :: steps[1], :: steps[2]]
    return stretched(scan.with_voxels(voxels), steps)


def _complaint(scan: Volume, stretch: Stretch) -> str:
    lengthwise, *across = stretch
    if max(stretch) < _STEP * 1.05 * min(stretch):
        fault = "too large" if min(stretch) < 1 else "too small"
    elif max(across) > _STEP * 1.05 * min(across):
        fault = "stretched one way and squashed another"
    else:
        fault = "too short for its width" if lengthwise > max(across) else "too long for its width"
    stated = " x ".join(f"{millimetres:.3g}" for millimetres in scan.spacing[::-1])
    return (
        f"the spacing in its header, {stated} mm, is lost or wrong: it makes the spine {fault}. "
        "Convert the scan again from DICOM, or give it its true spacing"
    )
