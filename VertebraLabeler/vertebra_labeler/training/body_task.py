"""Cross-sections along right and wrong lines, with whether each row lies in a vertebral body."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from vertebra_labeler.centre_line import PIXEL_MM, CentreLine, evenly_spaced, extended
from vertebra_labeler.datasets.examples import Example
from vertebra_labeler.datasets.store import Handle
from vertebra_labeler.detection.bodies import body_points
from vertebra_labeler.shared.base.vertebra_geometry import vertebra_pitches
from vertebra_labeler.shared.base.volume import LEFT, POSTERIOR, SUPERIOR, Array, Volume, unit
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.fitting.task import Sample, Task
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.layers import run
from vertebra_labeler.shared.nets.resampling import network_scale, sample
from vertebra_labeler.shared.simulation.augmentation import varied, wave
from vertebra_labeler.shared.simulation.blanking import (
    Keep,
    blanked,
    canal_of,
    half_space,
    outside_band,
    with_tube,
)
from vertebra_labeler.shared.simulation.deformation import rotation
from vertebra_labeler.shared.simulation.drawing import draw_tube

from .btrfly_task import case_weights

_ROWS = 48
_DRAWN_ROWS = 72  # `vary` picks its window among these.
_LIMB_SHARE = 0.2
_BONE_HU, _CORTEX_HU = 150, 800
_BLOCK = 2 * np.r_[[[0, 0, 0]], np.eye(3, dtype=int), -np.eye(3, dtype=int)]  # Offsets in voxels.
# A row is in a body within the first distance of the true line, and is not beyond the second.
_NEAR_PITCHES, _FAR_PITCHES = 0.26, 0.42
_NEAR_MM, _FAR_MM = 5.5, 10.0  # The least that they are, which applies in the neck.
_LOST_MM = 4.0  # A body is not there if the data ends this far short of its middle.
_UNMARKED_MM = 80.0  # The spine may run on for this far past the last mark, and stray by half.
_VALIDATION_DRAWS = 4


def body_task(training: Sequence[Handle], held_out: Sequence[Handle], _settings: Settings) -> Task:
    """The body network's task. Scans without a spine take a fixed share of the draws."""
    weights = np.array(case_weights(training))
    is_limb = np.array([not handle.centres for handle in training])
    weights[is_limb] = _LIMB_SHARE * weights.sum() / max(is_limb.sum(), 1)
    return Task(
        "body", training, held_out, weights.tolist(), draw, vary, loss, validate, optimiser="muon"
    )


class _View(NamedTuple):
    """A line through a scan, and what is kept of that scan."""

    line: CentreLine
    keep: Keep | None  # It decides which bodies are there.
    shown: Keep | None  # It may hold a little more.
    vessel: Array | None = None  # The path of a vessel to draw.


def draw(handle: Handle, random: Generator) -> Sample:
    """The sections along a random line in the altered scan, and what each row should show."""
    example: Example = handle.load()
    if len(example.centres) > 1 and random.random() < 0.92:
        # The coarse overview is all that limbs have, so spines must be seen in it too.
        source = example.spine if example.spine and random.random() < 0.85 else example.overview
        scale = random.uniform(1.2, 1.7) if random.random() < 0.12 else random.uniform(0.85, 1.2)
        view = _view_of_spine(source, example.points, scale, random)
    else:
        source, scale = example.overview, random.uniform(0.6, 1.25)
        line = _window(_line_through_bone(source, random), scale, random)
        keep = _random_keep(example.points, line, random)
        view = _View(line, keep, keep)
    scan = decoded(source.around(view.line.points, 55 * scale))
    if not scan.voxels.size:
        return draw(handle, random)
    if view.vessel is not None:
        draw_tube(scan, view.vessel, random.uniform(9, 17), random.uniform(40, 420))
    nearby = {k: point for k, point in example.centres.items() if scan.depth_of(point).min() > 0}
    points = body_points(view.line)
    sections = sample(varied(scan, nearby, random), points)
    if view.shown:
        sections = blanked(sections, view.shown(points), random.uniform(2, 5))
    is_body, is_known = _targets(example, source, view.line, view.keep)
    return {
        "input": network_scale(sections),
        "body": to_tensor(is_body),
        "known": to_tensor(is_known),
    }


def _view_of_spine(scan: Volume, centres: Array, scale: float, random: Generator) -> _View:
    if random.random() < 0.2:
        line = CentreLine.through(centres, LEFT, -SUPERIOR, 10)
        return _down_the_aorta(scan, _window(line, scale, random), random)
    line = _window(_line_by_the_spine(centres, random), scale, random)
    keep = _random_keep(centres, line, random)
    if keep and random.random() < 0.45:
        return _down_the_cord(centres, line, keep, random)
    return _View(line, keep, keep)


def _down_the_aorta(scan: Volume, spine: CentreLine, random: Generator) -> _View:
    """A line through bright soft tissue in front of the spine, in a field that ends close behind.

    That is where the Btrfly puts its points when the field lacks the bodies.
    """
    angles, reaches = random.normal(0.4, 0.8, 12), random.uniform(20, 48, (12, 2))
    paths = []
    for angle, (top, bottom) in zip(angles, reaches, strict=True):
        reach = np.linspace(top, bottom, len(spine))
        paths.append(spine.displaced(reach * np.sin(angle), -reach * np.cos(angle)))
    indices = scan.to_index(paths).round().astype(int).clip(0, scan.shape - 1)
    values = decoded(scan.with_voxels(scan.voxels[*np.moveaxis(indices, -1, 0)])).voxels
    path = paths[values.clip(-100, _BONE_HU).mean(1).argmax()]
    backwards = unit(spine.posterior.mean(0) + random.normal(0, 0.15, 3))
    keep = half_space(path.mean(0) + random.uniform(3, 32) * backwards, -backwards)
    vessel = path[::14] + random.normal(0, 1.5, 3) if random.random() < 0.4 else None
    return _View(replace(spine, points=path), keep, keep, vessel)


def _line_by_the_spine(centres: Array, random: Generator) -> CentreLine:
    """The spine's line, which often strays from the bodies: into the canal, the aorta or aside."""
    turn = rotation(0, random.normal(0, 5), random.normal(0, random.choice([6, 18])))
    line = CentreLine.through(centres, turn @ LEFT, -SUPERIOR, 50)
    rows = np.arange(len(line))
    left, posterior = (random.uniform(0.5, 2.5) * wave(len(line), 10, random) for _ in "xy")
    if random.random() < 0.35:
        angle = random.choice([0, np.pi, random.uniform(0, 2 * np.pi)]) + random.normal(0, 0.35)
        # It strays over every other stretch of this many rows.
        period = random.uniform(30, 120)
        swing = np.sin(np.pi * rows / period + random.uniform(0, 2 * np.pi))
        stray = random.uniform(11, 38) * np.clip(0.5 + swing * period / 40, 0, 1)
        left, posterior = left + stray * np.sin(angle), posterior + stray * np.cos(angle)
    return CentreLine(line.displaced(left, posterior), line.left, line.posterior)


def _line_through_bone(overview: Volume, random: Generator) -> CentreLine:
    """A bent line through some bone, roughly along the scanner's axis and turned any way.

    It mostly takes a block of spongy bone, such as the ankle's, as that looks most like a body.
    """
    tries = random.integers(overview.shape, size=(random.choice([100, 1500], p=[0.3, 0.7]), 3))
    blocks = (tries[:, None] + _BLOCK).clip(0, overview.shape - 1)
    values = decoded(overview.with_voxels(overview.voxels[*blocks.T])).voxels
    middle = overview.to_lps(tries[((values > _BONE_HU) & (values < _CORTEX_HU)).sum(0).argmax()])
    turn = rotation(random.normal(0, 24), random.normal(0, 24), random.uniform(0, 360))
    bends = random.normal(0, 18, (2, 3)) * [1, 1, 0]
    ends = middle + np.outer([60, -60], turn @ SUPERIOR) + bends
    points = np.array([ends[0], middle, ends[1]])
    return CentreLine.through(points, turn @ LEFT, -turn @ SUPERIOR, 30)


def _window(line: CentreLine, scale: float, random: Generator) -> CentreLine:
    """A stretch of the line, as it would be in a patient `scale` times smaller."""
    length = _DRAWN_ROWS * scale
    slack = max(len(line) - length, 0)
    start = np.clip(
        random.uniform(-15, slack + 15), 0, slack
    )  # The ends get more than their share.
    shown = line.at(start + np.arange(_DRAWN_ROWS) * scale)
    width, depth = scale * random.uniform(0.9, 1.1, 2)
    return CentreLine(shown.points, width * shown.left, depth * shown.posterior)


def _random_keep(centres: Array, line: CentreLine, random: Generator) -> Keep | None:
    """A way to lose part of the scan near the line, or None."""
    point = random.choice(line.points)
    if len(centres):
        point = centres[np.linalg.norm(centres - point, axis=1).argmin()] + random.normal(0, 9, 3)
    up = unit(SUPERIOR + random.normal(0, 0.2, 3))
    match random.integers(11):
        case 0 | 1 | 2:
            return half_space(point, up if random.random() < 0.75 else -up)
        case 3:
            return outside_band(point, up, random.uniform(12, 70))
        case 4 | 5:
            return half_space(point, unit(random.normal(0, 0.2, 3) - POSTERIOR))
        case 6:
            return half_space(point, unit(random.normal(0, 1, 3) * [1, 1, 0.1]))
        case _:
            return None


def _down_the_cord(centres: Array, line: CentreLine, keep: Keep, random: Generator) -> _View:
    """The keep with a tube round the cord, and the line drawn towards it where all else is lost.

    The tube often takes in the backs of the bodies, which must not pass for bodies.
    """
    cord = centres + random.uniform(0.75, 1.15) * (canal_of(centres) - centres)
    cord = evenly_spaced(extended(cord, _UNMARKED_MM, _UNMARKED_MM), PIXEL_MM)
    lost = np.clip(-to_array(keep(to_tensor(line.points))) / random.uniform(4, 25), 0, 1)
    towards = cord[_nearest(line.points, cord)[1]] - line.points
    points = line.points + random.uniform(0, 1.1) * lost[:, None] * towards
    radius = random.uniform(7, 18)
    ragged = cord + random.normal(0, random.uniform(0, 1.5), cord.shape) * [1, 1, 0]
    return _View(replace(line, points=points), keep, with_tube(keep, ragged, radius))


def _targets(
    example: Example, scan: Volume, line: CentreLine, keep: Keep | None
) -> tuple[Array, Array]:
    """Whether each row is in a body, and whether that is known."""
    if not example.centres:
        return np.zeros(len(line)), np.ones(len(line))
    centres = example.points
    pitches = vertebra_pitches(centres)
    marked = evenly_spaced(extended(centres, 0.3 * pitches[0], 0.3 * pitches[-1]), PIXEL_MM)
    distance, nearest = _nearest(line.points, marked)
    pitch = pitches[_nearest(line.points, centres)[1]]

    def depth_of(points: Array) -> Array:
        depth = scan.depth_of(points).min(1)
        return np.minimum(depth, to_array(keep(to_tensor(points)))) if keep else depth

    is_near = distance < np.maximum(_NEAR_PITCHES * pitch, _NEAR_MM)
    is_far = distance > np.maximum(_FAR_PITCHES * pitch, _FAR_MM)
    above = 0.0 if "C1" in example.centres else _UNMARKED_MM
    possible = evenly_spaced(extended(centres, above, _UNMARKED_MM), PIXEL_MM)
    is_past_marks = (nearest == len(marked) - 1) | ((nearest == 0) & (above > 0))
    may_be_unmarked = is_past_marks & (_nearest(line.points, possible)[0] < _UNMARKED_MM / 2)
    depth = depth_of(marked[nearest])
    is_lost = depth_of(line.points) < -_LOST_MM
    is_body = is_near & (depth > 0) & ~may_be_unmarked & ~is_lost
    is_none = ~may_be_unmarked & (is_far | (depth < -_LOST_MM))
    return is_body, is_body | is_none | is_lost


def _nearest(points: Array, others: Array) -> tuple[Array, Array]:
    """For each point, the distance to the nearest of the others, and its index."""
    distances = np.linalg.norm(points[:, None] - others, axis=-1)
    return distances.min(1), distances.argmin(1)


def vary(drawn: Sample, random: Generator) -> Sample:
    """A window of a drawn sample, maybe mirrored, in another contrast."""
    start = random.integers(_DRAWN_ROWS - _ROWS + 1)
    result = {key: value[start : start + _ROWS] for key, value in drawn.items()}
    sections = result["input"].flip(-1) if random.random() < 0.5 else result["input"]
    return result | {"input": sections * random.uniform(0.88, 1.12)}


def loss(logits: torch.Tensor, batch: Sample) -> torch.Tensor:
    """The mean cross-entropy of the rows that are known."""
    losses = functional.binary_cross_entropy_with_logits(logits, batch["body"], reduction="none")
    return (losses * batch["known"]).sum() / batch["known"].sum().clamp(min=1)


@torch.no_grad()
def validate(network: nn.Module, handles: Sequence[Handle]) -> dict[str, float]:
    """How many rows are judged wrongly, in the same few draws from each case every time."""
    random = np.random.default_rng(0)
    draws = [draw(handle, random) for handle in handles for _ in range(_VALIDATION_DRAWS)]
    batch = {key: torch.stack([drawn[key] for drawn in draws]) for key in draws[0]}
    found = torch.cat([run(network, part).cpu() > 0 for part in batch["input"].split(16)])
    is_body, is_known = batch["body"].bool(), batch["known"].bool()
    return {
        "bodies missed %": 100 * (~found[is_body]).float().mean().item(),
        "bodies invented %": 100 * found[is_known & ~is_body].float().mean().item(),
    }
