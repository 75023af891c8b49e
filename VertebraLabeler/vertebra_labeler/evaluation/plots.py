"""The paper's plots, for one report or for several side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from vertebra_labeler.shared.base.levels import REGIONS
from vertebra_labeler.shared.reports.figures import save_figure

Reports = Mapping[str, Mapping[str, Any]]  # By the title of each model.


def plot_reports(folder: Path, reports: Reports) -> None:
    """Draws the rate over distance into `folder`, and the analysis of any report that has one."""
    save_figure(_over_distance(reports), folder / "identified_over_distance.png")
    if analysed := {
        title: report["analysis"] for title, report in reports.items() if report["analysis"]
    }:
        save_figure(_precision_and_recall(analysed), folder / "precision_recall.png")
        save_figure(_latent_codes(analysed), folder / "t_sne.png")


def _over_distance(reports: Reports) -> Figure:
    figure = Figure((15, 4), layout="constrained")
    for axes, region in zip(figure.subplots(1, 4, sharey=True), ("all", *REGIONS), strict=True):
        for title, report in reports.items():
            rates = report["identified_over_distance"][region]
            axes.plot(
                list(map(int, rates)), np.array(list(rates.values()), float), "o-", label=title
            )
        axes.set(title=region, xlabel="Distance threshold, mm", ylim=(0, 102))
    figure.axes[0].set(ylabel="Identified, %")
    figure.axes[0].legend(fontsize="small")
    return figure


def _precision_and_recall(analyses: Reports) -> Figure:
    figure = Figure((6, 6), layout="constrained")
    axes = figure.subplots()
    grid = np.linspace(1, 100, 100)
    f1 = 2 * np.outer(grid, grid) / np.add.outer(grid, grid)
    axes.clabel(axes.contour(grid, grid, f1, range(20, 100, 10), colors="0.8", linewidths=0.6))
    for title, analysis in analyses.items():
        rows = analysis["over_threshold"].values()
        recall, precision = (
            np.array([row[key] for row in rows], float) for key in ("recall", "precision")
        )
        axes.plot(recall, precision, "o-", label=title)
    axes.set(
        title="T from 0 to 0.8, over lines of equal F1", xlabel="Recall, %", ylabel="Precision, %"
    )
    axes.set(xlim=(0, 102), ylim=(0, 102))
    axes.legend(fontsize="small", loc="lower left")
    return figure


def _latent_codes(analyses: Reports) -> Figure:
    figure = Figure((4 * len(analyses), 4), layout="constrained")
    panels = figure.subplots(1, len(analyses), squeeze=False)[0]
    for axes, (title, analysis) in zip(panels, analyses.items(), strict=True):
        for region in REGIONS:
            scans = [scan for scan in analysis["t_sne"].values() if scan["region"] == region]
            axes.scatter([s["x"] for s in scans], [s["y"] for s in scans], label=f"mostly {region}")
        axes.set(title=title, xticks=[], yticks=[])
    panels[0].legend(fontsize="small")
    return figure
