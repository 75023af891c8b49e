"""The paper's further measures: the sweep of T, the localiser's box, and latent codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from vertebra_labeler.detection.localising import box_of_heat, true_heat
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.shared.base.levels import REGIONS, region_of
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.nets.devices import to_array

from .scoring import ScanScore, precision_and_recall, score_scan

THRESHOLDS = tuple(tenths / 10 for tenths in range(9))
_DETECTED_IOU = 0.5


@dataclass(frozen=True)
class ScanAnalysis:
    name: str
    region: str  # Where most of its vertebrae are.
    by_threshold: list[ScanScore]
    box_iou: float
    code: Array | None  # The mean of the network's bottleneck. None if no spine was found.


def box_iou(first: Array, second: Array) -> float:
    """The intersection over union of two boxes, each given as its low and its high corner."""
    shared = np.clip(
        np.minimum(first[1], second[1]) - np.maximum(first[0], second[0]), 0, None
    ).prod()
    return float(shared / (np.ptp(first, axis=0).prod() + np.ptp(second, axis=0).prod() - shared))


def analyse_scan(
    name: str, labeller: Labeller, scan: Volume, truth: Centres, levels_sure: bool
) -> ScanAnalysis:
    """One scan's score at each threshold, its box's overlap with the true one, and its code."""
    network = labeller.networks[labeller.network_name]
    codes = {}

    def keep(module: torch.nn.Module, _inputs: object, output: torch.Tensor) -> None:
        codes[module] = to_array(output.mean((0, 2, 3)))

    hooks = [
        m.register_forward_hook(keep)
        for path, m in network.named_modules()
        if path.endswith("bottleneck")
    ]
    try:
        labellings = labeller.label_at(scan, THRESHOLDS)
    finally:
        for hook in hooks:
            hook.remove()
    spine = labeller.find_spine(scan)
    regions = [region_of(level) for level in truth]
    return ScanAnalysis(
        name,
        max(REGIONS, key=regions.count),
        [score_scan(labelling, truth, scan, levels_sure) for labelling in labellings],
        box_iou(spine.box(), box_of_heat(true_heat(truth, scan))) if spine else 0.0,
        np.concatenate(list(codes.values())) if codes else None,
    )


def summarise_analyses(analyses: Sequence[ScanAnalysis]) -> dict[str, Any]:
    """The figures of `--analysis`, over all scans."""
    sweep = {
        str(threshold): precision_and_recall([a.by_threshold[index] for a in analyses])
        for index, threshold in enumerate(THRESHOLDS)
    }
    overlaps = np.array([analysis.box_iou for analysis in analyses])
    return {
        "over_threshold": sweep,
        "localiser": {
            "mean_iou": float(overlaps.mean()),
            "detection_rate": float((overlaps > _DETECTED_IOU).mean()),
        },
        "t_sne": _embedded([analysis for analysis in analyses if analysis.code is not None]),
    }


def _embedded(analyses: Sequence[ScanAnalysis]) -> dict[str, dict[str, Any]]:
    """Each scan's place in a t-SNE of the codes, or nothing if there are too few to embed."""
    from sklearn.manifold import TSNE

    if len(analyses) < 4:
        return {}
    embedding = TSNE(perplexity=min(30, (len(analyses) - 1) / 3), init="random", random_state=0)
    places = embedding.fit_transform(np.array([analysis.code for analysis in analyses])).tolist()
    return {
        a.name: {"region": a.region, "x": x, "y": y}
        for a, (x, y) in zip(analyses, places, strict=True)
    }
