"""CT-like scans made from label maps."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.levels import region_of
from vertebra_labeler.shared.base.vertebra_geometry import vertebra_frames, vertebra_pitches
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Centres, Volume

from .drawing import draw_tube

_FAT_HU = -95.0
_MUSCLE_HU = 45.0
_DISC_HU = 75.0
_LUNG_HU = -830.0
BONE_WORDS = (
    "vertebrae",
    "sacrum",
    "rib",
    "hip",
    "femur",
    "humerus",
    "scapula",
    "clavic",
    "skull",
    "sternum",
)
_ENHANCING = ("aorta", "artery", "heart", "vena", "vein", "kidney", "trunk", "atrial", "spleen")
_SPACING_MM = 1.75


def render_anatomy(
    anatomy: Volume, names: dict[str, str], centres: Centres, random: np.random.Generator
) -> Volume:
    """A scan from a map of organs and bones. `names` gives each label's structure."""
    contrast = random.uniform(0, 160)
    values = np.zeros(256, np.float32)
    is_bone = np.zeros(256, bool)
    for label, name in names.items():
        is_bone[int(label)] = any(word in name for word in BONE_WORDS)
        if "lung" in name or name == "trachea":
            values[int(label)] = _LUNG_HU
        elif any(word in name for word in _ENHANCING):
            values[int(label)] = random.uniform(25, 65) + contrast
        else:
            values[int(label)] = random.uniform(25, 65)
    labels = anatomy.voxels.astype(np.uint8)
    body = body_around(labels > 0, anatomy.spacing)
    tissue = np.where(labels > 0, values[labels], fat_and_muscle(labels.shape, random))
    scan = anatomy.with_voxels(np.where(body, tissue, AIR_HU).astype(np.float32))
    return _with_skeleton(scan, is_bone[labels], centres, random)


def render_spine(vertebrae: Volume, centres: Centres, random: np.random.Generator) -> Volume:
    """A scan from vertebrae alone, given ribs and lungs. It ends where the other bones would be."""
    points = np.array(list(centres.values()))
    low, high = points.min(0) - [85, 85, 10], points.max(0) + np.array([85, 85, 8])
    shape = tuple(((high - low) / _SPACING_MM).astype(int)[::-1])
    scan = Volume.axial(fat_and_muscle(shape, random), _SPACING_MM, low)
    indices = np.moveaxis(vertebrae.to_index(scan.points()), -1, 0)
    bone = ndimage.map_coordinates((vertebrae.voxels > 0).astype(np.float32), indices, order=1)
    skeleton = scan.with_voxels(bone)
    thoracic = [level for level in centres if region_of(level) == "thoracic"]
    for level, point, frame, pitch in zip(
        centres, points, vertebra_frames(points), vertebra_pitches(points), strict=True
    ):
        if level not in thoracic:
            continue
        floating = "L1" in centres and level == thoracic[-1]
        for side in (-1, 1):
            rib = point + _rib_path(int(level[1:]), pitch, floating) * [side, 1, 1] @ frame
            draw_tube(skeleton, rib, random.uniform(3.8, 5.2), 1.0)
            if 3 <= int(level[1:]) <= 10:
                lung = point + np.array([[side * 52, 2, 0], [side * 62, -50, 0]]) @ frame
                draw_tube(scan, lung, 30, _LUNG_HU)
    return _with_skeleton(scan, skeleton.voxels > 0.5, centres, random)


def unclipped(scan: Volume, rendered: Volume) -> Volume:
    """A scan that was saved through a narrow window, with what the window cut off made up."""
    real = scan.voxels
    low, high = real.min(), real.max()
    # Dark specks are fat; only wide dark regions are air or lung.
    airy = ndimage.binary_opening(real <= low + 8, iterations=2)
    restored = np.where(airy, np.where(rendered.voxels < -900, AIR_HU, _LUNG_HU), real)
    dense = np.where(real >= high - 8, np.maximum(rendered.voxels, high + 80), restored)
    return scan.with_voxels(ndimage.gaussian_filter(dense.astype(np.float32), 0.4))


def _rib_path(number: int, pitch: float, floating: bool) -> Array:
    """A left rib as (left, posterior, superior) millimetres from its vertebra's centre."""
    head = 0.55 * pitch + 4
    if floating:
        return np.array([[head, 13, 4], [head + 14, 27, -2], [head + 34, 36, -18]])
    if number == 1:
        return np.array([[head, 5, 3], [34, 12, 6], [50, -2, 0], [56, -30, -12]])
    return np.array([[head, 10, 8], [head + 15, 26, 5], [52, 36, -1], [72, 32, -9], [92, 14, -18]])


def texture(shape: tuple[int, ...], sigma: float | Array, random: np.random.Generator) -> Array:
    """Smooth noise of unit standard deviation, whose grain is `sigma` voxels."""
    noise = ndimage.gaussian_filter(random.standard_normal(shape, np.float32), sigma)
    return noise / noise.std()


def fat_and_muscle(shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Hounsfield units of fat and muscle, in streaks along the body."""
    is_muscle = texture(shape, np.array([8, 3, 3]), random) > 0
    return np.where(is_muscle, _MUSCLE_HU, _FAT_HU).astype(np.float32)


def body_around(structures: Array, spacing: Array) -> Array:
    """A mask of the body that would hold these structures."""
    near = ndimage.maximum_filter(structures, np.round(28 / spacing).astype(int))
    return np.array([ndimage.binary_fill_holes(plane) for plane in near])


def _with_skeleton(
    scan: Volume, bone: Array, centres: Centres, random: np.random.Generator
) -> Volume:
    """The scan with discs between the centres, and cortex and marrow where `bone` is true."""
    points = np.array(list(centres.values()))
    for index, pitch in enumerate(vertebra_pitches(points)[:-1]):
        draw_tube(scan, points[index : index + 2], 0.55 * pitch, _DISC_HU)
    solidity = ndimage.gaussian_filter(bone.astype(np.float32), 1.6 / scan.spacing)
    cortex = np.clip((0.95 - solidity) / 0.35, 0, 1)
    marrow = random.uniform(110, 230) + 25 * texture(bone.shape, 1.5, random)
    hardness = random.uniform(250, 420) * (1 + 0.25 * texture(bone.shape, 4, random))
    voxels = np.where(bone, marrow + cortex * hardness, scan.voxels)
    return scan.with_voxels(ndimage.gaussian_filter(voxels.astype(np.float32), 0.8 / scan.spacing))
