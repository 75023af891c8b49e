"""Another patient on another scanner, with every bone left where it is."""

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from bone_masking.supervoxels.grid import METAL_HU
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.simulation.augmentation import coarsened, with_kernel, with_noise
from vertebra_labeler.shared.simulation.drawing import draw_tube

from .examples import Tissue

DRY_SHARE = 0.12  # Of the samples that are a specimen in air.
_CONTRAST_HU = {
    Tissue.ARTERY: 550,
    Tissue.VEIN: 900,
    Tissue.KIDNEY: 280,
    Tissue.BOWEL: 900,
    Tissue.CANAL: 900,
}


def varied(scan: Volume, tissues: Array, random: Generator) -> Volume:
    """An altered copy of a scan whose voxels have these tissues."""
    scan = scan.with_voxels(np.array(scan.voxels, np.float32, order="C"))  # Torch shares these.
    bone = _blurred(to_tensor((tissues == Tissue.BONE) | (tissues == Tissue.UNKNOWN)))
    for chance, change in (
        (0.65, _change_bone),
        (0.35, _add_contrast),
        (0.12, _add_vessels),
        (0.14, _add_injected_veins),
        (0.18, _add_swallowed_contrast),
        (0.7, _calcify_cartilage),
        (0.2, _add_calcifications),
        (0.08, _add_table),
        (0.06, _add_metal),
    ):
        if random.random() < chance:
            change(scan, tissues, bone, random)
    return as_scanned(scan, random)


def in_air(scan: Volume, tissues: Array, random: Generator) -> Volume:
    """The bones alone, as a specimen shows them. Dry marrow is partly air too."""
    kept = to_tensor((tissues == Tissue.BONE) | (tissues == Tissue.UNKNOWN))
    voxels = to_tensor(scan.voxels) - AIR_HU
    if random.random() < 0.4:
        voxels *= 1 - (voxels < 300 - AIR_HU) * _blurred(kept) ** 4 * random.uniform(0.2, 0.9)
    voxels *= kept.lerp(_blurred(kept), random.choice([0, random.random()]))
    return as_scanned(scan.with_voxels(to_array(voxels + AIR_HU)), random)


def as_scanned(scan: Volume, random: Generator) -> Volume:
    """With other noise, another kernel and thicker slices."""
    if random.random() < 0.35:
        scan = with_noise(scan, random.uniform(5, 45), random)
    if random.random() < 0.15:
        voxels = to_tensor(scan.voxels)
        sharp = voxels + (voxels - _blurred(_blurred(voxels))) * random.uniform(0.3, 2)
        return scan.with_voxels(to_array(sharp))
    if random.random() < 0.25:
        scan = with_kernel(scan, random.uniform(-0.8, 1.5))
    if random.random() < 0.33:
        in_plane = random.choice([1.0, 3.0, 4.5], p=[0.6, 0.3, 0.1])
        thickness = random.choice([3.0, 4.5, 6.0], p=[0.6, 0.3, 0.1])
        scan = coarsened(scan, np.array([thickness, in_plane, in_plane]), random)
    return scan


def _blurred(values: torch.Tensor) -> torch.Tensor:
    values = functional.pad(values[None], (1,) * 6, "replicate")[0]
    for axis, size in enumerate(values.shape):
        before, middle, after = (values.narrow(axis, start, size - 2) for start in range(3))
        values = (before + after).add_(middle, alpha=3)
    return values.div_(125)


def smooth_noise(shape: torch.Size, knots: int, random: Generator) -> torch.Tensor:
    """Smooth noise of about unit size."""
    noise = to_tensor(1.6 * random.standard_normal((1, 1, knots, knots, knots)))
    return functional.interpolate(noise, shape, mode="trilinear", align_corners=True)[0, 0]


def _change_bone(scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator) -> None:
    """Osteoporosis or sclerosis, with fatty marrow or lesions."""
    voxels = to_tensor(scan.voxels)
    factor = float(np.exp(random.uniform(-0.55, 0.75)))
    voxels += (voxels - 50).clamp_(min=0).mul_((3 * bone).clamp_(max=1)).mul_(factor - 1)
    if random.random() < 0.25:
        cortex = (bone - 0.35).clamp_(min=0) * (1 - _blurred(bone) ** 3)
        uneven = smooth_noise(voxels.shape, 5, random).mul_(0.4).exp_()
        voxels += cortex * uneven * random.uniform(300, 2000)
    if random.random() < 0.6:
        marrow = (_blurred(bone) - 0.75).clamp_(min=0).mul_(4)
        patchy = random.uniform(0, 70) * smooth_noise(
            voxels.shape, int(random.integers(3, 10)), random
        )
        shift = random.uniform(-130, 60) if random.random() < 0.85 else random.uniform(100, 500)
        voxels.copy_(torch.maximum(voxels + marrow * (patchy + shift), voxels.clamp(max=-110)))


def _add_contrast(scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator) -> None:
    voxels, outside = to_tensor(scan.voxels), (1 - 6 * bone).clamp_(min=0)
    if not np.isin(tissues[::4, ::4, ::4], list(_CONTRAST_HU)).any() or random.random() < 0.3:
        # Whatever is already enhanced gets more so.
        enhanced = (_blurred(voxels) - random.uniform(60, 100)).clamp_(0, 250)
        voxels += random.uniform(0.3, 2.5) * enhanced * outside
        return
    boosts = np.zeros(len(Tissue), np.float32)
    for tissue, most in _CONTRAST_HU.items():
        boosts[tissue] = most * random.uniform(0.3, 1) ** 2 * (random.random() < 0.6)
    boost = to_tensor(boosts[tissues] * (scan.voxels > -40))
    if random.random() < 0.5:
        # A kidney's cortex, or a bowel's coated wall, rings a darker middle just as bone does.
        boost *= 1 - _blurred(_blurred(_blurred((boost > 0).float()))) ** 6
    uneven = (
        smooth_noise(voxels.shape, 6, random).mul_(random.uniform(0, 0.5)).add_(1).clamp_(min=0)
    )
    voxels += _blurred(boost * uneven) * (1 - bone)


def _soft_point(scan: Volume, tissues: Array, random: Generator) -> Array:
    tries = random.integers(scan.shape, size=(30, 3))
    index = tuple(tries.T)
    soft = (np.abs(scan.voxels[index]) < 130) & (tissues[index] != Tissue.BONE)
    return scan.to_lps(tries[soft.argmax()])


def wandering_path(start: Array, count: int, step: float, random: Generator) -> Array:
    direction = random.normal(0, 1, 3) * [1, 1, 1.5]
    steps = direction / np.linalg.norm(direction) + random.normal(0, 0.3, (count, 3)).cumsum(0)
    path = (step * steps / np.linalg.norm(steps, axis=1, keepdims=True)).cumsum(0)
    return start + path - path[count // 2]


def _spare_bone(scan: Volume, before: Array, bone: torch.Tensor) -> None:
    to_tensor(scan.voxels).lerp_(to_tensor(before), (2 * bone).clamp_(max=1))


def _add_vessels(scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator) -> None:
    """Arteries, veins of undiluted contrast, loops of bowel, and catheters."""
    before = scan.voxels.copy()
    for _ in range(random.integers(1, 4)):
        path = wandering_path(_soft_point(scan, tissues, random), 7, 16, random)
        radius = float(np.exp(random.uniform(np.log(1.2), np.log(11))))
        draw_tube(scan, path, radius, np.exp(random.uniform(np.log(150), np.log(800))))
        if radius < 6 and random.random() < 0.3:
            draw_tube(scan, path, radius, random.uniform(800, METAL_HU))
    _spare_bone(scan, before, bone)


def _add_injected_veins(
    scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator
) -> None:
    """The tangle of small veins that an injection fills round a shoulder, with its streaks."""
    before, densest = scan.voxels.copy(), random.uniform(900, METAL_HU)
    start = _soft_point(scan, tissues, random)
    if random.random() < 0.5:
        for angle in random.uniform(0, np.pi, 5):
            streak = start + np.outer([-40, 40], [np.cos(angle), np.sin(angle), 0])
            draw_tube(scan, streak, random.uniform(0.8, 2), random.uniform(-350, 350))
    radius = random.uniform(2, 6)
    for _ in range(random.integers(4, 10)):
        path = wandering_path(start, 9, 8, random) + random.normal(0, 1.5, (9, 3))
        draw_tube(scan, path, radius, densest * random.uniform(0.3, 1))
        start, radius = random.choice(path), random.uniform(0.6, 2.5)
    _spare_bone(scan, before, bone)


def _add_swallowed_contrast(
    scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator
) -> None:
    """Lumps of contrast in the bowel, or of oil in the liver: solid, speckled or hollow."""
    voxels = to_tensor(scan.voxels)
    middle, radius = scan.to_index(_soft_point(scan, tissues, random)), random.uniform(6, 35)
    up, back, left = (
        ((torch.arange(size) - at) * mm / radius).square().float()
        for size, at, mm in zip(voxels.shape, middle, scan.spacing, strict=True)
    )
    shape = smooth_noise(voxels.shape, int(random.integers(5, 16)), random) * random.uniform(0.3, 1)
    shape += random.uniform(-0.3, 1) - (up[:, None, None] + back[:, None] + left)
    lumps = (shape * random.uniform(2, 8)).clamp(0, 1)
    if random.random() < 0.4:
        lumps *= 1 - (shape * 3 - random.uniform(0.8, 2)).clamp(0, random.uniform(0.5, 1))
    lumps *= smooth_noise(voxels.shape, 24, random).mul_(random.uniform(0, 0.5)).exp_()
    room = (1 - 12 * _blurred(bone)).clamp_(min=0) * (voxels > -200)
    voxels += lumps * room * np.exp(random.uniform(np.log(150), np.log(1500)))


def _calcify_cartilage(scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator) -> None:
    """Costal cartilage is never bone, however calcified it is."""
    if (cartilage := tissues == Tissue.CARTILAGE).any():
        inside = _blurred(to_tensor(cartilage))
        shell = 4 * inside * (1 - inside) if random.random() < 0.5 else inside
        patchy = (smooth_noise(inside.shape, 16, random) + random.uniform(-0.8, 1.2)).clamp_(0, 1)
        to_tensor(scan.voxels).add_(shell * patchy * (1 - bone) * random.uniform(150, 1000))


def _add_calcifications(
    scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator
) -> None:
    """Stones anywhere, and plaques on the walls of arteries."""
    before = scan.voxels.copy()
    for _ in range(random.integers(1, 5)):
        stone = _soft_point(scan, tissues, random) + random.normal(0, 2, (2, 3))
        draw_tube(scan, stone, random.uniform(1, 4), random.uniform(300, 1300))
    artery = _blurred(to_tensor(tissues == Tissue.ARTERY))
    plaques = (smooth_noise(artery.shape, 14, random) - random.uniform(0, 1)).clamp_(0, 1)
    to_tensor(scan.voxels).add_(4 * artery * (1 - artery) * plaques * random.uniform(400, 1200))
    _spare_bone(scan, before, bone)


def _add_table(scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator) -> None:
    """Curved sheets, and thick rails and wedges, in the air alone."""
    _, rows, columns = (size * step for size, step in zip(scan.shape, scan.spacing, strict=True))
    y, x = np.ogrid[0 : rows : scan.shape[1] * 1j, 0 : columns : scan.shape[2] * 1j]
    air = to_array(_blurred(_blurred(to_tensor(scan.voxels)))) < -930
    for _ in range(random.integers(1, 4)):
        centre, radius = random.normal(0, 150, 2), random.uniform(0, 1) * rows
        reach = np.hypot(y - centre[0], x - centre[1])
        distance = np.abs(reach - reach.min() - radius)
        cover = np.clip(random.uniform(0.8, 4) - distance, 0, 1)
        scan.voxels[...] += air * cover * (random.uniform(0, 1500) - AIR_HU)
    for _ in range(random.integers(3) * bool(air.any())):
        part = scan.with_voxels(np.zeros(scan.shape, np.float32))
        start = scan.to_lps(np.unravel_index(random.choice(np.flatnonzero(air)), air.shape))
        along = np.eye(3)[random.choice([0, 2])] * 45
        for shift in random.normal(0, 4, (random.integers(1, 4), 3)):
            draw_tube(part, start + shift + np.array([-along, along]), random.uniform(3, 10), 1)
        scan.voxels[...] += air * part.voxels * (random.uniform(100, 1100) - scan.voxels)


def _add_metal(scan: Volume, tissues: Array, bone: torch.Tensor, random: Generator) -> None:
    """A screw or a stem, with streaks. Metal is bone where it takes the place of bone."""
    middle = scan.to_lps(scan.shape / 2) + random.normal(0, 15, 3)
    for _ in range(3):
        angle = random.uniform(0, np.pi)
        streak = middle + np.outer([-35, 35], [np.cos(angle), np.sin(angle), 0])
        draw_tube(scan, streak, 1.2, random.choice([-300, 300]))
    draw_tube(scan, wandering_path(middle, 3, 25, random), random.uniform(1.5, 7), METAL_HU)
