"""The paper's inference: each level's highest point in the outer product of the two views."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.constraints import as_position
from vertebra_labeler.detection.model import NETWORKS
from vertebra_labeler.detection.observing import DEFAULT_THRESHOLD
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.levels import MAP_LEVELS
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.layers import run
from vertebra_labeler.shared.nets.resampling import network_scale

from .network import PaperBtrfly
from .settings import SIZE_MULTIPLE
from .views import Views, make_views

_MOST_CONFIDENCE = 0.8  # The paper has no measure of doubt, so no level is ever shown as sure.


@torch.no_grad()
def level_maps(network: nn.Module, views: Views) -> Array:
    """The network's heat maps as (view, row, column, level), without the background."""
    rows, columns = views.images.shape[-2:]
    spare = -columns % SIZE_MULTIPLE
    padding = spare // 2, spare - spare // 2, 0, -rows % SIZE_MULTIPLE
    maps = run(network, functional.pad(network_scale(to_tensor(views.images)), padding)[None])[0]
    return to_array(maps)[:, :rows, spare // 2 : spare // 2 + columns, 1:]


def locate(maps: Array, views: Views, threshold: float) -> Labelling:
    """Each level at the peak of the two views' outer product, if that is above zero.

    A row's greatest product is that of the two views' greatest values, so no 3D map is built.
    """
    peaks = maps.max(2)
    products = np.where(peaks > max(threshold, 0), peaks, 0).prod(0)
    levels = np.arange(len(MAP_LEVELS))
    rows = products.argmax(0)
    points = views.points(np.c_[rows, maps[:, rows, :, levels].argmax(-1)])
    return Labelling(
        tuple(
            Vertebra(level, as_position(point), min(float(height), _MOST_CONFIDENCE), False)
            for level, point, height in zip(MAP_LEVELS, points, products[rows, levels], strict=True)
            if height > 0
        )
    )


class PaperLabeller(Labeller):
    """Labels with the paper's network. Where no spine is found, it projects the whole scan."""

    network_name = "paper"

    def __init__(self, model: Path | None, device: str = "auto"):
        super().__init__(model, device)
        self.networks.makers = {**NETWORKS, "paper": PaperBtrfly}

    def label(self, scan: Volume, threshold: float = DEFAULT_THRESHOLD) -> Labelling:
        return self.label_at(scan, [threshold])[0]

    def label_at(self, scan: Volume, thresholds: Sequence[float]) -> list[Labelling]:
        views = self.networks.compute(lambda: self.views(scan))
        maps = self.networks.compute(lambda: level_maps(self.networks["paper"], views))
        return [
            replace(locate(maps, views, threshold), model=self.digest) for threshold in thresholds
        ]

    def views(self, scan: Volume) -> Views:
        projection = str(self.networks["paper"].projection)
        spine = None if projection == "naive" else self.find_spine(scan)
        heat = spine.heat if spine else None
        box = spine.box() if spine else None
        return make_views(scan.without_empty_slices(), projection, heat, box)
