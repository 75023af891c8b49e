"""Telling a CT volume in Hounsfield units from anything else. `docs/checks.md` has the rules."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vertebra_labeler.errors import ScanError

from .volume import AIR_HU, Array, Volume

MAX_VOXELS = 4_500_000_000  # A 2 m body at 0.5 mm on a 1024 matrix has 4.2 thousand million.
MAX_EXTENT_MM = (3000, 1200, 1200)  # Longest side first.
_MIN_EXTENT_MM = 10

_SAMPLES_ALONG_AN_AXIS = 24
_FAT_HU, _MUSCLE_HU = -100, 50
_LIGHTEST_FAT_HU = -40
_AIR_SPREAD_HU = 50  # Scanners store air as -1000 or -1024.
_SOLID_HU = -520  # Above lung, and below fat that reads 400 HU too low.
_DEPTH_MM = 5.0  # Tissue this far from air is not blurred by it.
# Bodies have over two thirds of their solid voxels at that depth, and dry bones about a third.
_DEEP_SHARE_OF_A_BODY = 0.5
_FEWEST_SAMPLES = 50
_USUAL_NOISE_HU = 15  # What a routine scan leaves in a sample, the tissue's own texture included.
_ROUGH_NOISE_HU = 45  # More than a crop of spongy bone has.
_METAL_HU = 2500  # Brighter than any bone.
_NOISE_PER_DEVIATION = 0.8  # Of a median of seven values, over their median deviation from it.


class _Flesh(NamedTuple):
    """Samples of the tissue deep inside a body."""

    values: Array
    noise: float = 0  # Their standard deviation within one kind of tissue.
    has_metal: bool = False


def check_scan(scan: Volume) -> None:
    """Raises `ScanError` unless the volume has a possible size and is in Hounsfield units."""
    check_grid(scan.voxels.shape, scan.spacing)
    check_hounsfield(scan.reoriented())


def check_grid(size: Sequence[int], spacing: ArrayLike, components: int = 1) -> None:
    """Refuses, before any voxel is read, what is not one volume of a possible size."""
    if components != 1:
        raise ScanError("it is a colour or vector image, not a CT")
    if len(size) < 3 or min(size[:3]) < 2:
        raise ScanError("it is a single slice, not a volume: for DICOM, give the folder")
    if (count := math.prod(size[3:])) > 1:
        raise ScanError(f"it holds {count} volumes: save one of them by itself")
    if math.prod(size) > MAX_VOXELS:
        raise ScanError(f"it has {math.prod(size):,} voxels, and the limit is {MAX_VOXELS:,}")
    extent = np.sort(np.multiply(size[:3], np.asarray(spacing)[:3]))[::-1]
    if not (extent <= MAX_EXTENT_MM).all() or extent[0] < _MIN_EXTENT_MM or extent[-1] <= 0:
        sides = " x ".join(f"{side:.4g}" for side in extent)
        raise ScanError(f"its header makes it {sides} mm, which no patient is: check the spacing")


def has_blank_geometry(scan: Volume) -> bool:
    """Whether it has 1 mm voxels and a corner at zero, like an array saved without a header."""
    if not np.allclose(scan.spacing, 1):
        return False
    index = scan.to_index(np.zeros(3))
    return bool((np.isclose(index, 0, atol=1e-3) | np.isclose(index, scan.shape - 1)).all())


def check_hounsfield(scan: Volume) -> None:
    """Refuses values that do not put fat and muscle where Hounsfield units have them.

    Bones that lie in air have neither, and pass.
    """
    values = scan.voxels[tuple(slice(None, None, max(size // 48, 1)) for size in scan.shape)]
    if not np.isfinite(values).any():
        raise ScanError("it holds no numbers, only NaN")
    values, flesh = _as_numbers(values), _flesh(scan)
    dark = values[values < _LIGHTEST_FAT_HU]
    lies_in_air = dark.size > 0 and abs(np.median(dark) - AIR_HU) < _AIR_SPREAD_HU
    if flesh.values.size or not lies_in_air:
        _check_scale(values[values > AIR_HU + 10], flesh, lies_in_air)
    if not flesh.values.size:
        _check_not_sunk(values)


def _as_numbers(voxels: Array) -> Array:
    return np.nan_to_num(voxels.astype(np.float32).ravel(), nan=AIR_HU)


def _flesh(scan: Volume) -> _Flesh:
    """Values sampled deep inside the body. There are none if the scan holds only thin things."""
    reach = np.maximum(np.round(_DEPTH_MM / scan.spacing), 1)
    reach = np.minimum(reach, (scan.shape - 1) // 4).astype(int)
    steps = np.maximum((scan.shape - 2 * reach) // _SAMPLES_ALONG_AN_AXIS, 1)
    # Each column is a voxel, followed by its six neighbours at that depth.
    stars = np.stack(
        [
            _as_numbers(scan.voxels[tuple(map(slice, reach + by, scan.shape - reach + by, steps))])
            for by in (0, *np.diag(reach), *-np.diag(reach))
        ]
    )
    # A narrow window raises air to the minimum, or to a constant if padding lies below it.
    floor = stars[stars > AIR_HU + 10].min(initial=_FAT_HU - 20)
    solid = stars > max(_SOLID_HU, stars.min(), floor)
    in_body = solid[0] & (np.ptp(stars, axis=0) >= 1)
    deep = stars[:, in_body & solid.all(0)]
    if deep.shape[1] < max(_DEEP_SHARE_OF_A_BODY * in_body.sum(), _FEWEST_SAMPLES):
        return _Flesh(np.empty(0))
    medians = np.median(deep, axis=0)  # They have half the noise.
    deviation = np.median(np.median(np.abs(deep - medians), axis=0))
    return _Flesh(medians, _NOISE_PER_DEVIATION * float(deviation), bool(stars.max() > _METAL_HU))


def _check_scale(values: Array, flesh: _Flesh, lies_in_air: bool) -> None:
    """`values` leaves out padding, which can be negative in any image."""
    has_fat = np.count_nonzero(values < _LIGHTEST_FAT_HU) >= 0.002 * values.size
    if not has_fat and _mostly_near(values[values > 500], 1020):
        raise ScanError(
            "it looks like a CT that is not in Hounsfield units: its values are about 1000 too high"
        )
    tissue = flesh.values
    if (has_fat or lies_in_air) and tissue.size and (_reads_high(flesh) or _reads_low(flesh)):
        fat, muscle = np.percentile(tissue[tissue > np.median(tissue) - 300], [5, 75])
        shift = 50 * round((_FAT_HU - fat) / 50)  # Contrast raises all but fat.
        raise ScanError(
            f"its values are offset, as in cone-beam CT: its soft tissue reads {fat:.0f} to "
            f"{muscle:.0f}, where Hounsfield units give {_FAT_HU} to {_MUSCLE_HU}. Convert it "
            f"again from DICOM, or shift its tissue by about {shift:+d}"
        )
    if not has_fat:
        raise ScanError(
            "it is an MRI, or another image that is not a CT in Hounsfield units: its values are "
            "so high that nothing in it is as dark as fat"
        )
    # A narrow window heaps air at the minimum.
    solid = values[values > max(-400, values.min(initial=0))]
    if np.count_nonzero(np.abs(solid) < 250) < 0.1 * solid.size:
        raise ScanError(
            "it is not a CT in Hounsfield units: nothing in it has the density of soft tissue"
        )


def _mostly_near(values: Array, middle: float) -> bool:
    return bool(np.count_nonzero(np.abs(values - middle) < 150) > values.size / 2)


def _reads_high(flesh: _Flesh) -> bool:
    """Whether there is no fat or muscle, and much that is brighter than a contrast-filled liver."""
    tissue = flesh.values[flesh.values > _FAT_HU - 50]  # Raised lung and streaks stay below this.
    # Noise carries some raised fat down to where muscle should be.
    darker_than_muscle = _MUSCLE_HU - 5 - max(flesh.noise - _USUAL_NOISE_HU, 0)
    return bool(
        np.count_nonzero(tissue < darker_than_muscle) < 0.04 * tissue.size
        and np.percentile(tissue, 75) > 170
    )


def _reads_low(flesh: _Flesh) -> bool:
    """Whether some tissue is darker than any fat, and muscle is missing from its place.

    Diseased lung is that dark too, but the muscle around it then reads as usual. So is some of
    a rough scan, but noise and the streaks from metal make as much tissue bright as they make dark.
    """
    darker_than_fat = (flesh.values < min(-230, -130 - 2 * flesh.noise)).mean()
    dark = (flesh.values < -120).mean()
    like_muscle = (np.abs(flesh.values - _MUSCLE_HU) < 60).mean()
    is_rough = flesh.noise > _ROUGH_NOISE_HU or flesh.has_metal
    if is_rough and dark < 1.4 * (flesh.values > _MUSCLE_HU - 60).mean():
        return False
    return bool(darker_than_fat > 0.015 and dark > 1.2 * like_muscle)


def _check_not_sunk(values: Array) -> None:
    """Refuses a body whose flesh reads so low that only its bones seem to be there."""
    lung, sunk, solid = np.histogram(values, (-850, -680, -300, np.inf))[0]
    # A rescale intercept applied twice puts fat below air. Unlike padding, fat varies.
    fat = values[(values > -1170) & (values < -1075)]
    if sunk > max(4 * solid, lung) or (fat.size > 0.01 * values.size and np.ptp(fat) >= 1):
        raise ScanError(
            "its values are 400 or more too low for a CT in Hounsfield units: convert it again "
            "from DICOM"
        )
