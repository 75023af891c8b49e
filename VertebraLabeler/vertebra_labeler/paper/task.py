"""What the paper's network learns from: slab projections, shifted, turned and scaled."""

import functools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.datasets.examples import read_cache
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.datasets.store import Handle, Store, in_memory, stored
from vertebra_labeler.detection.localising import box_of_heat, true_heat
from vertebra_labeler.errors import UserError
from vertebra_labeler.evaluation.scoring import score_scan, summarise
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.levels import MAP_LEVELS
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.fitting.cache import CachedCase, File, decoded, read_cases, write_cases
from vertebra_labeler.shared.fitting.task import Sample, Task
from vertebra_labeler.shared.nets.devices import to_tensor
from vertebra_labeler.shared.nets.resampling import network_scale
from vertebra_labeler.training.btrfly_loss import gaussian, median_frequency_weights, paper_loss

from .adversaries import Adversary
from .inference import level_maps, locate
from .settings import PaperSettings
from .views import Views, make_views

_FAR = 1e4  # The pixel at which a level lies that is not in the scan.


@dataclass(frozen=True)
class Projected:
    """One case's projections: through random slabs for learning, and whole for validation."""

    case: Case
    centres: Centres
    slabs: Views
    whole: Views

    @classmethod
    def of(cls, case: Case, scan: Volume, centres: Centres, settings: PaperSettings) -> "Projected":
        """Projects a scan, within the box that its true centres give."""
        if not centres:
            nothing = Views(np.zeros(0, np.int16), np.zeros(3))
            return cls(case, centres, nothing, nothing)
        heat = true_heat(centres, scan)
        arguments = scan, settings.projection, heat, box_of_heat(heat)
        random = np.random.default_rng(zlib.crc32(case.name.encode()))
        return cls(
            case, centres, make_views(*arguments, settings.slabs, random), make_views(*arguments)
        )

    def write(self, file: File) -> None:
        arrays = {
            "slabs": self.slabs.images,
            "whole": self.whole.images,
            "corner": self.whole.corner,
        }
        write_cases(file, None, [CachedCase(self.case, self.centres, arrays)])

    @classmethod
    def read(cls, file: File) -> "Projected":
        return read_cases(file, None, cls._from_cached, f"{file} is damaged: delete it")[0]

    @classmethod
    def _from_cached(cls, cached: CachedCase) -> "Projected":
        slabs = Views(cached.arrays["slabs"], cached.arrays["corner"])
        whole = Views(cached.arrays["whole"], cached.arrays["corner"])
        return cls(cached.case, cached.centres, slabs, whole)


def projected_cases(data: Path, store: Store, settings: PaperSettings) -> list[Handle]:
    """The projections of the real scans of a dataset's folder, or of its cache."""
    if not data.is_dir():
        return _projected_from_cache(data, settings)
    from vertebra_labeler.datasets.preparation import training_scan  # Needs SimpleITK.

    def write(source: Source, file: File) -> None:
        Projected.of(source.case, *training_scan(source), settings).write(file)

    sources = [source for source in list_sources(data) if source.case.group == "scans"]
    return stored(sources, store, f"{settings.projection} {settings.slabs}", write, Projected.read)


def _projected_from_cache(cache: Path, settings: PaperSettings) -> list[Handle]:
    if settings.projection == "naive":
        raise UserError(
            "a cache holds only the spine at 2 mm, so naive projections need the folder"
        )
    return [
        in_memory(Projected.of(example.case, decoded(example.spine), example.centres, settings))
        for example in read_cache(cache)
        if example.spine and example.case.group == "scans"
    ]


def paper_task(
    training: Sequence[Handle], held_out: Sequence[Handle], settings: PaperSettings
) -> Task:
    """The paper's task. It learns nothing but names, so it leaves out cases that doubt theirs."""
    training = [handle for handle in training if handle.centres and handle.case.levels_sure]
    pixels = settings.rows * settings.columns
    level_weights = median_frequency_weights(training, settings.sigma_mm / PIXEL_MM, pixels)
    return Task(
        "paper",
        training,
        [handle for handle in held_out if handle.centres],
        weights=[1.0] * len(training),
        draw=functools.partial(_draw, settings=settings),
        vary=_unchanged,
        loss=functools.partial(_loss, weights=level_weights),
        validate=_validate,
        maps=_maps,
        uses_per_draw=1,
        adversary=Adversary,
    )


def _draw(handle: Handle, random: Generator, settings: PaperSettings) -> Sample:
    """A window of a randomly moved slab projection, and each level's Gaussian in two factors."""
    example = handle.load()
    images = example.slabs.images[random.integers(len(example.slabs.images))]
    size = np.array(images.shape[-2:])
    window = np.array([settings.rows, settings.columns])
    centres = _level_pixels(example)
    middle = _window_middle(centres, size, window, random)
    middle += random.uniform(-1, 1, 3) * settings.shift_pixels
    scale = 1 + random.uniform(-1, 1) * settings.scaling

    offsets = np.moveaxis(np.indices(tuple(window)), 0, -1) - (window - 1) / 2
    inputs, places = [], []
    for view, image in enumerate(network_scale(to_tensor(images))):
        angle = np.radians(random.uniform(-1, 1) * settings.turn_degrees)
        to_image = (
            np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / scale
        )
        axes = [0, view + 1]
        grid = to_tensor(((2 * (offsets @ to_image.T + middle[axes]) + 1) / size - 1)[..., ::-1])
        inputs.append(functional.grid_sample(image[None], grid[None], align_corners=False)[0])
        places.append(
            (centres[:, axes] - middle[axes]) @ np.linalg.inv(to_image).T + (window - 1) / 2
        )
    at = to_tensor(np.array(places))
    sigma = settings.sigma_mm / PIXEL_MM
    return {
        "input": torch.stack(inputs),
        "by_row": gaussian(torch.arange(settings.rows)[:, None] - at[:, None, :, 0], sigma),
        "by_column": gaussian(torch.arange(settings.columns)[:, None] - at[:, None, :, 1], sigma),
    }


def _level_pixels(example: Projected) -> Array:
    """The (row, sagittal column, coronal column) of each channel's level."""
    pixels = np.full((len(MAP_LEVELS), 3), _FAR)
    for level, centre in example.centres.items():
        if level in MAP_LEVELS:  # The paper has no channel for a T13 or an L6.
            pixels[MAP_LEVELS.index(level)] = example.slabs.pixels(centre)[0]
    return pixels


def _window_middle(centres: Array, size: Array, window: Array, random: Generator) -> Array:
    """A random pixel, mostly near the spine, around which the window stays within the image."""
    anchor = random.choice(centres[centres[:, 0] < _FAR])
    anchor = anchor + random.normal(0, 0.2, 3) * window[[0, 1, 1]]
    if random.random() < 0.2:
        anchor[1:] = random.uniform(0, size[1], 2)
    slack = np.maximum(size - window, 0)[[0, 1, 1]] / 2
    middle = (size[[0, 1, 1]] - 1) / 2
    return np.clip(anchor, middle - slack, middle + slack)


def _unchanged(drawn: Sample, _random: Generator) -> Sample:
    return drawn


def _maps(output: torch.Tensor, batch: Sample) -> tuple[torch.Tensor, torch.Tensor]:
    """The predicted maps, and the true ones that the two factors of each Gaussian give."""
    levels = batch["by_row"][:, :, :, None] * batch["by_column"][:, :, None]
    return output, torch.cat([1 - levels.amax(-1, keepdim=True), levels], -1)


def _loss(output: torch.Tensor, batch: Sample, weights: torch.Tensor) -> torch.Tensor:
    return paper_loss(*_maps(output, batch), weights.to(output.device)).sum(1).mean()


def _validate(network: nn.Module, handles: Sequence[Handle]) -> dict[str, float]:
    scores = []
    for example in (handle.load() for handle in handles):
        labelling = locate(level_maps(network, example.whole), example.whole, 0)
        scores.append(score_scan(labelling, example.centres, None))
    figures = summarise(scores)["all"]
    return {
        "identified %": figures["identified_percent"] or 0,
        "mm": figures["distance_all_mm"] or np.nan,
    }
