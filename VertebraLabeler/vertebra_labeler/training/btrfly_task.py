"""Projections of randomly altered spines, with what each row should show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from vertebra_labeler.centre_line import PIXEL_MM, CentreLine, interpolated
from vertebra_labeler.datasets.examples import Example
from vertebra_labeler.datasets.store import Handle
from vertebra_labeler.decoding import decode
from vertebra_labeler.decoding.scores import EDGE_MM
from vertebra_labeler.detection.btrfly import TYPICAL_PITCH_MM
from vertebra_labeler.detection.localising import LINE_MARGIN_MM
from vertebra_labeler.detection.observing import observe
from vertebra_labeler.detection.projections import mirrored, project, straighten
from vertebra_labeler.evaluation.scoring import score_scan, summarise
from vertebra_labeler.shared.base.levels import Role, appearance_of, counts_of
from vertebra_labeler.shared.base.volume import LEFT, SUPERIOR, Array, Volume, unit
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.fitting.task import Sample, Task
from vertebra_labeler.shared.nets.devices import to_tensor
from vertebra_labeler.shared.simulation.augmentation import (
    shorten_last_ribs,
    varied,
    wave,
    with_narrow_field,
    with_round_field,
)
from vertebra_labeler.shared.simulation.deformation import rotation

from .btrfly_loss import btrfly_loss, btrfly_maps, level_weights

ROWS = 128
_DRAWN_ROWS = ROWS + 16  # `vary` picks its window among these.
# Levels that look like their neighbours, so that one more or fewer makes a plausible spine.
_SPLICEABLE = {*(f"T{n}" for n in range(3, 11)), "L2", "L3", "L4"}
_SYNTHETIC_SHARE = 0.25  # Scans made from label maps only fill in for what real ones lack.
# A level's weight falls almost as its count rises, but not so far that a few scans would dominate.
_RARITY_POWER = 0.8
_LEAST_COUNT = 8
_NO_CENTRE_MM = 1e3


def btrfly_task(
    training: Sequence[Handle], held_out: Sequence[Handle], _settings: Settings
) -> Task:
    """The Btrfly's task, on those of the cases that have a spine."""
    training = [handle for handle in training if handle.centres]
    held_out = [handle for handle in held_out if handle.centres]
    loss = partial(btrfly_loss, weights=level_weights(training, ROWS))
    weights = case_weights(training)
    return Task("btrfly", training, held_out, weights, draw, vary, loss, validate, btrfly_maps)


def case_weights(examples: Sequence[Handle]) -> list[float]:
    """How often to draw each case. Rare levels count for more, or the neck would dominate."""
    seen = Counter(level for e in examples if e.case.group == "scans" for level in e.centres)
    return [
        (1.0 if example.case.group == "scans" else _SYNTHETIC_SHARE)
        * sum(1 / max(seen[level], _LEAST_COUNT) ** _RARITY_POWER for level in example.centres)
        for example in examples
    ]


@dataclass(frozen=True)
class _Layout:
    """A spine rebuilt from slices of a real one. Its first and last vertebrae are only padding."""

    sources: Array  # Which real vertebra each one is, counting the upper padding as 0.
    centres: Array  # The row of each one's centre.
    rows: Array  # The real line's row that each row shows.


def draw(handle: Handle, random: Generator) -> Sample:
    """The projections of a random stretch of the altered spine, and what each row should show."""
    example = handle.load()
    assert example.spine is not None
    scale = random.uniform(1.15, 1.8) if random.random() < 0.1 else random.uniform(0.86, 1.16)
    line = _imperfect_line(example.points, scale, random)
    located = line.locate(example.points)
    layout = _rebuilt(list(example.centres), located[:, 0], scale, random)
    shown = line.at(layout.rows)

    scan = decoded(_field_of_view(example.spine, shown, example.points, random))
    scan = varied(_with_less_of_the_ribs(scan, example, random), example.centres, random)
    targets = _targets(example, scan, layout, located, shown)
    upright = random.random() > 0.04
    if not upright:
        shown = shown.turned(np.pi + random.normal(0, 0.3))
    return {
        "input": project(straighten(scan, shown)),
        "upright": torch.full((_DRAWN_ROWS,), float(upright)),
        **targets,
    }


def _with_less_of_the_ribs(scan: Volume, example: Example, random: Generator) -> Volume:
    """The scan, sometimes with stumps for its last ribs, or with a field that cuts the ribs off."""
    if "L1" in list(example.centres)[1:] and random.random() < 0.2:
        shorten_last_ribs(scan, example.centres, random.uniform(36, 58))
    if random.random() < 0.15:
        middle = example.points.mean(0) + random.normal(0, 30, 3) * [1, 1, 0]
        reach = np.linalg.norm((example.points - middle)[:, :2], axis=1).max()
        return with_round_field(scan, middle, reach + random.uniform(15, 50))
    if random.random() < 0.2:
        return with_narrow_field(scan, example.points, random)
    return scan


def _imperfect_line(points: Array, scale: float, random: Generator) -> CentreLine:
    """A line as a localiser might find it, whose frames twist and shear as in a scoliosis."""
    error = random.choice([1.0, 2.0, 3.5, 5.0]) * np.stack(
        [wave(len(points), 3, random) for _ in "xyz"], 1
    )
    error[[0, -1]] += random.normal(0, random.choice([2, 7]), (2, 3))
    found = points + error * [1, 1, 0]
    # A found line often runs straight on where the spine curves into the sacrum.
    if len(points) > 3 and random.random() < 0.3:
        found = found[:-1]
    tilt_degrees = random.normal(0, 4)
    roll_degrees = random.normal(0, random.choice([6, 16], p=[0.7, 0.3]))
    line = CentreLine.through(found, rotation(0, tilt_degrees, roll_degrees) @ LEFT, -SUPERIOR, 120)
    severity = random.choice([2.0, 5.0, 10.0], p=[0.45, 0.35, 0.2])
    twist, tilt, lean = (
        np.radians(severity) * wave(len(line), 60, random)[:, None] for _ in range(3)
    )
    along = np.cross(line.posterior, line.left)
    width, depth = scale * random.uniform(0.88, 1.12, 2)
    return CentreLine(
        line.points,
        width * unit(line.left + twist * line.posterior + 0.8 * tilt * along),
        depth * unit(line.posterior - twist * line.left + lean * along),
    )


def _rebuilt(levels: list[str], rows: Array, scale: float, random: Generator) -> _Layout:
    """A window of a spine in which vertebrae are repeated, dropped, stretched or collapsed."""
    gaps = np.diff(rows) if len(rows) > 1 else np.array([TYPICAL_PITCH_MM / PIXEL_MM])
    rows = np.r_[rows[0] - gaps[0], rows, rows[-1] + gaps[-1]]
    discs = np.r_[rows[0] - gaps[0] / 2, (rows[1:] + rows[:-1]) / 2, rows[-1] + gaps[-1] / 2]
    copies = np.ones(len(rows), int)
    inner = [index + 2 for index, level in enumerate(levels[1:-1]) if level in _SPLICEABLE]
    if inner and random.random() < 0.35:
        copies[random.choice(inner)] = random.choice([0, 2], p=[0.4, 0.6])
    sources = np.repeat(np.arange(len(rows)), copies)
    heights = np.exp(random.normal(0, 0.05) + random.normal(0, 0.05, len(sources))) / scale
    if random.random() < 0.2:
        heights[random.integers(len(sources), size=2)] *= random.uniform(0.5, 0.85, 2)

    tops = np.r_[0, (np.diff(discs)[sources] * heights).cumsum()]
    centres = tops[:-1] + (rows - discs[:-1])[sources] * heights
    slack = tops[-1] - _DRAWN_ROWS
    start = (
        np.clip(random.uniform(-40, slack + 40), -12, slack + 12)
        if slack > -24
        else random.uniform(slack, 0)
    )
    window = start + np.arange(_DRAWN_ROWS)
    which = np.clip(np.searchsorted(tops, window) - 1, 0, len(sources) - 1)
    shown = discs[sources[which]] + (window - tops[which]) / heights[which]
    return _Layout(sources, centres - start, shown)


def _field_of_view(spine: Volume, shown: CentreLine, points: Array, random: Generator) -> Volume:
    """The slices that the window needs, often cut short as if the scan ended there."""
    heights = spine.to_index(shown.points)[:, 0]
    start, stop = heights.min() - 30 / spine.spacing[0], heights.max() + 30 / spine.spacing[0]
    marked = np.clip(spine.to_index(points)[:, 0], *np.quantile(heights, [0.3, 0.7]))
    kept = np.clip(random.choice(marked), 0, spine.shape[0])
    above, below = random.uniform(25, 130, 2) / spine.spacing[0]
    if random.random() < 0.3:
        start = max(start, kept - above)
    if random.random() < 0.3:
        stop = min(stop, kept + below)
    return spine.cropped((start, 0, 0), (stop, *spine.shape[1:]))


def _targets(
    example: Example, scan: Volume, layout: _Layout, located: Array, shown: CentreLine
) -> Sample:
    """What each row should show, and which rows are known well enough to learn from."""
    levels = list(example.centres)
    rows = np.arange(_DRAWN_ROWS)
    looks = [appearance_of(level, *counts_of(levels)) for level in levels]
    real = layout.sources[1:-1] - 1
    nearest = np.abs(rows[:, None] - layout.centres).argmin(1)
    vertebra = np.clip(layout.sources[nearest] - 1, 0, len(levels) - 1)
    above = nearest == 0
    below = nearest == len(layout.sources) - 1
    marked = ~above & ~below

    depth = scan.depth_of(shown.points)[:, 0]
    has_centre = marked & (scan.depth_of(example.points)[vertebra, 0] > -EDGE_MM)
    on_spine = marked & (depth > -EDGE_MM)
    # Past the last mark there may be an unmarked vertebra, unless the spine or the scan has ended.
    known = marked | (above & ("C1" in levels)) | (below & ("S2" in levels)) | (depth < -8)
    midway = (layout.centres[1:] + layout.centres[:-1]) / 2
    pitch = np.interp(rows, midway, np.diff(layout.centres)) * PIXEL_MM
    offsets = interpolated(rows, layout.centres[1:-1], located[real, :0:-1])
    arrays = {
        "to_centre": np.where(
            has_centre, (rows - layout.centres[nearest]) * PIXEL_MM, _NO_CENTRE_MM
        ),
        "pitch": np.maximum(pitch, 4),
        "twist": np.arcsin(
            (unit(shown.left) * unit(np.cross(LEFT, np.cross(shown.posterior, shown.left)))).sum(1)
        ),
        "across": offsets.T,
        "channel": np.array([look.channels[0] for look in looks])[vertebra],
        "role": np.where(on_spine, np.array([look.role for look in looks])[vertebra], Role.NONE),
        "on_spine": on_spine,
        "known": known,
        "named": known & (example.case.levels_sure | ~on_spine),
    }
    return {key: to_tensor(array) for key, array in arrays.items()}


def vary(drawn: Sample, random: Generator) -> Sample:
    """A drawn sample after quick random changes, which let it be used several times."""
    start = random.integers(_DRAWN_ROWS - ROWS + 1)
    window = slice(start, start + ROWS)
    result = {key: value[..., window] for key, value in drawn.items() if key != "input"}
    views = drawn["input"][:, :, window]
    if random.random() < 0.5:
        views = mirrored(views)
        result["across"] = result["across"] * to_tensor(np.array([[1], [-1]]))
        result["twist"] = -result["twist"]
    if random.random() < 0.08:
        views = views.flip(-2)
        result = {key: value.flip(-1) for key, value in result.items()}
        result["upright"] = torch.zeros(ROWS)
    return {"input": _degraded(views, random), **result}


def _degraded(views: torch.Tensor, random: Generator) -> torch.Tensor:
    """The views with another contrast, and sometimes with a slab or a patch blanked out."""
    gain = random.uniform(0.85, 1.15) * random.uniform(0.94, 1.06, (*views.shape[:2], 1, 1))
    views = views.clamp(min=1e-4).pow(random.uniform(0.8, 1.25)) * to_tensor(gain)
    if random.random() < 0.2:
        views[random.integers(2), random.integers(views.shape[1])] = 0
    if random.random() < 0.25:
        row, column = random.integers(ROWS - 12), random.integers(views.shape[-1] - 12)
        patch = views[
            random.integers(2), :, row : row + random.integers(8, 24), column : column + 20
        ]
        patch[...] = patch.mean()
    return views


def validate(network: nn.Module, handles: Sequence[Handle]) -> dict[str, float]:
    """Scores along the true centre line, so that the figures are the Btrfly's alone."""
    scores = []
    for example in (handle.load() for handle in handles):
        assert example.spine is not None
        region = decoded(example.spine)
        line = CentreLine.through(example.points, LEFT, -SUPERIOR, LINE_MARGIN_MM)
        scores.append(
            score_scan(decode(observe(network, region, line).evidence), example.centres, region)
        )
    figures = summarise(scores)["all"]
    return {
        "identified %": figures["identified_percent"] or 0,
        "mm": figures["distance_all_mm"] or np.nan,
        "false points %": figures["false_points_percent"] or 0,
    }
