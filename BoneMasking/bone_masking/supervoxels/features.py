"""What the classifiers know of each supervoxel, and of each pair that touch."""

import itertools
from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .channels import LOGIT_STEP, Channels, compressed, probabilities
from .graph import Graph, largest_by
from .partition import OUTSIDE, Supervoxels

Columns = dict[str, Array]

_BAND_EDGES_HU = (-30, 100, 200, 400, 800)
_STRONG_STEP = 0.5
_LOGIT_LIMIT = 6.0


@dataclass(frozen=True)
class Features:
    graph: Graph
    sizes: Array  # In voxels.
    middles: Array  # LPS millimetres.
    columns: Columns  # Named "group: feature".

    def of_pairs(self) -> Columns:
        first, second = self.graph.first, self.graph.second
        compared = ("intensity: mean", "intensity: spread", "network: logit", "network: mean")
        pairs = {
            f"difference in {name}": np.abs(self.columns[name][first] - self.columns[name][second])
            for name in compared
        }
        doubt = np.exp(-np.abs(self.columns["network: logit"]))
        return pairs | {
            "doubt": doubt[first] + doubt[second],
            "log area": np.log(self.graph.area),
            "share of surface": self.graph.area / np.minimum(self.sizes[first], self.sizes[second]),
        }


class _Samples:
    """Statistics, for each supervoxel, of values that belong to them."""

    def __init__(self, owners: Array, count: int):
        self._owners, self._count = owners, count
        self.sizes = np.maximum(np.bincount(owners, minlength=count), 1)

    def mean(self, values: Array) -> Array:
        return np.bincount(self._owners, values, self._count) / self.sizes

    def spread(self, values: Array, mean: Array) -> Array:
        return np.sqrt(np.maximum(self.mean(np.square(values, dtype=float)) - mean**2, 0))

    def largest(self, values: Array) -> Array:
        return np.nan_to_num(largest_by(self._owners, values, self._count), neginf=0)


def describe(channels: Channels, supervoxels: Supervoxels) -> Features:
    voxels, owners = supervoxels.members()
    samples, graph = _Samples(owners, supervoxels.count), supervoxels.graph
    hounsfield = channels.scan.voxels.ravel()[voxels]
    intensity = _intensity(samples, owners, hounsfield)
    boundary, faces = _boundary(channels, supervoxels, voxels, owners, intensity["mean"])
    index = np.unravel_index(voxels, supervoxels.labels.shape)
    middles = [samples.mean(axis) for axis in index]
    offsets = [axis - middle[owners] for axis, middle in zip(index, middles, strict=True)]
    groups = {
        "intensity": intensity,
        "boundary": boundary,
        "shape": _shape(samples, offsets, faces, graph),
        "network": _network(samples, channels.logits.ravel()[voxels]),
    }
    columns = {
        f"{group}: {name}": values.astype(np.float32)
        for group, members in groups.items()
        for name, values in members.items()
    }
    return Features(graph, samples.sizes, channels.scan.to_lps(np.transpose(middles)), columns)


def _intensity(samples: _Samples, owners: Array, hounsfield: Array) -> Columns:
    values = compressed(hounsfield)
    mean = samples.mean(values)
    count = len(_BAND_EDGES_HU) + 1
    bands = sum((hounsfield > edge).view(np.uint8) for edge in _BAND_EDGES_HU)
    histogram = np.bincount(owners * count + bands, minlength=len(mean) * count)
    shares = histogram.reshape(-1, count).T[1:] / samples.sizes
    return {
        "mean": mean,
        "spread": samples.spread(values, mean),
        "least": -samples.largest(-values),
        "most": samples.largest(values),
        **{f"band from {edge} HU": v for edge, v in zip(_BAND_EDGES_HU, shares, strict=True)},
    }


def _boundary(
    channels: Channels, supervoxels: Supervoxels, voxels: Array, owners: Array, mean: Array
) -> tuple[Columns, Array]:
    """Twelve statistics of the contrast across each surface, and its area in voxel faces."""
    labels, hounsfield, graph = supervoxels.labels, channels.scan.voxels.ravel(), supervoxels.graph
    # Each voxel looks through one of its six faces in turn, which is sample enough.
    strides = np.ravel_multi_index(tuple(np.eye(3, dtype=int)), labels.shape)
    beyond = np.clip(voxels + np.resize(np.r_[strides, -strides], len(voxels)), 0, labels.size - 1)
    others = labels.ravel()[beyond]
    crossing = np.flatnonzero(others != owners)
    faces = _Samples(owners[crossing], graph.count)
    inner, outer = (compressed(hounsfield[side[crossing]]) for side in (voxels, beyond))
    steps = inner - outer
    mean_step = faces.mean(steps)
    columns = {
        "mean step": mean_step,
        "spread of steps": faces.spread(steps, mean_step),
        "mean size of steps": faces.mean(np.abs(steps)),
        "steepest fall": faces.largest(steps),
        "steepest rise": faces.largest(-steps),
        "share falling": faces.mean(steps > _STRONG_STEP),
        "share rising": faces.mean(steps < -_STRONG_STEP),
        "share beside air": faces.mean(outer < compressed(np.array(-400))),
        "share beside no candidate": faces.mean(others[crossing] == OUTSIDE),
        "neighbours' mean": graph.neighbour_means(mean, graph.area),
        "densest neighbour": graph.largest_around(mean),
        "lightest neighbour": -graph.largest_around(-mean),
    }
    return columns, 6 * faces.sizes


def _shape(samples: _Samples, offsets: list[Array], faces: Array, graph: Graph) -> Columns:
    covariance = np.empty((graph.count, 3, 3))
    for row, column in itertools.combinations_with_replacement(range(3), 2):
        covariance[:, column, row] = samples.mean(offsets[row] * offsets[column])
    short, middle, long = np.sqrt(np.linalg.eigvalsh(covariance).T + 1 / 12)
    return {
        "log volume": np.log(samples.sizes),
        "log surface": np.log(faces / samples.sizes ** (2 / 3)),
        "length": long,
        "thickness": short,
        "flatness": (middle - short) / long,
        "uprightness": np.sqrt(covariance[:, 0, 0]) / long,
        "log neighbours": np.log1p(graph.edge_sums(np.ones(len(graph.area)))),
    }


def _network(samples: _Samples, packed: Array) -> Columns:
    logits = (packed * np.float32(LOGIT_STEP)).clip(-_LOGIT_LIMIT, _LOGIT_LIMIT)
    chances = probabilities(packed)
    mean = samples.mean(chances)
    return {"logit": samples.mean(logits), "mean": mean, "spread": samples.spread(chances, mean)}
