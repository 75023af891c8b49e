"""What the corpus has too little of, drawn into the naming network's patches: arms and strays."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bone_masking.kinds import LEFT_SIDE, NO_SIDE, RIGHT_SIDE, Kind
from bone_masking.nets.networks import IN_SCAN
from vertebra_labeler.shared.base.volume import SUPERIOR, Array, Volume, unit
from vertebra_labeler.shared.simulation.drawing import draw_tube

from .augmentation import wandering_path

# On the networks' scale.
_AIR, _MUSCLE, _BONE = IN_SCAN + 0.15, IN_SCAN + 0.78, IN_SCAN + 1.6
_LEAST_ELBOW_OFFSET_MM = 70  # From the middle of the skeleton. Nearer, an arm has no clear side.


@dataclass(frozen=True)
class Patch:
    """Arrays of blocks, indexed (superior, posterior, left)."""

    shares: Array  # Of each block that is masked.
    flesh: Array
    kinds: Array
    sides: Array

    def add(self, shares: Array, kind: Kind, side: int = NO_SIDE) -> None:
        """Masks something more. It names the blocks where it outweighs what was there."""
        taken = shares > self.shares
        self.kinds[taken], self.sides[taken] = kind, side
        self.flesh[...] += shares * np.maximum(_BONE - self.flesh, 0)
        np.minimum(self.shares + shares, 1, out=self.shares)

    def blank(self, block_mm: float) -> Volume:
        return Volume.axial(np.zeros(self.shares.shape, np.float32), block_mm, (0, 0, 0))


def add_strays(patch: Patch, block_mm: float, random: Generator) -> None:
    """Catheters, cables and lumps of contrast, clear of the bones."""
    strays = patch.blank(block_mm)
    for _ in range(random.integers(1, 5)):
        start = strays.to_lps(random.uniform(0.1, 0.9, 3) * strays.shape)
        if random.random() < 0.4:
            draw_tube(strays, wandering_path(start, 8, 25, random), random.uniform(0.5, 2), 0.5)
        else:
            draw_tube(strays, wandering_path(start, 3, 6, random), random.uniform(1, 7), 1)
    patch.add(strays.voxels * (patch.shares == 0), Kind.STRAY)


def add_arm(patch: Patch, block_mm: float, random: Generator) -> None:
    """An arm beside the body, from the shaft of the humerus to the fingers, if there is room."""
    humerus, forearm, flesh = (patch.blank(block_mm) for _ in range(3))
    air, bone = np.argwhere((patch.flesh > 0) & (patch.flesh < _AIR)), np.argwhere(patch.shares)
    if not len(air) or not len(bone):
        return
    elbow = flesh.to_lps(air[random.integers(len(air))])
    offset = (elbow - flesh.to_lps(bone.mean(0)))[0]
    if abs(offset) < _LEAST_ELBOW_OFFSET_MM:
        return
    size = random.uniform(0.8, 1.15)
    hanging = random.random() < 0.8
    up = unit(SUPERIOR * (1 if hanging else -1) + random.normal(0, 0.2, 3))
    down = unit(-up + random.normal(0, 0.3 if hanging else 0.9, 3))
    across = unit(np.cross(up, random.normal(0, 1, 3)))

    def draw(volume: Volume, radius: float, *steps: Array) -> None:
        draw_tube(volume, elbow + size * np.array(steps), size * radius, 1)

    draw(flesh, random.uniform(36, 58), 0 * up, 290 * up)
    draw(flesh, random.uniform(28, 40), 0 * up, 300 * down)
    draw(humerus, random.uniform(9.5, 12), 40 * up, 290 * up)
    draw(humerus, 9, 70 * up, 12 * up + 21 * across, 4 * up + 10 * across)
    draw(humerus, 11, 4 * up + 10 * across, 4 * up - 12 * across, 55 * up)
    behind = unit(np.cross(across, down))
    twist = unit(across + behind * random.normal(0, 1))
    draw(forearm, 9.5, 18 * behind + 8 * across, 35 * down + 10 * behind + 8 * across)
    draw(forearm, 6.5, 35 * down + 10 * behind + 8 * across, 245 * down + 13 * twist)
    draw(forearm, 7, 20 * down - 14 * across, 140 * down - 15 * twist, 225 * down - 10 * twist)
    draw(forearm, 11, 225 * down - 10 * twist, 262 * down - 12 * twist, 265 * down + 12 * twist)
    for finger in range(-2, 3):
        fan = finger * twist
        draw(forearm, 4.5, 275 * down + 8 * fan, 340 * down + 18 * fan, 410 * down + 20 * fan)
    if (patch.shares * (humerus.voxels + forearm.voxels)).any():
        return
    np.maximum(patch.flesh, flesh.voxels * _MUSCLE, out=patch.flesh)
    patch.add(humerus.voxels, Kind.HUMERUS, LEFT_SIDE if offset > 0 else RIGHT_SIDE)
    patch.add(forearm.voxels, Kind.OTHER)
