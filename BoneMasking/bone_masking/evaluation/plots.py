"""ROC curves and feature weights, as pictures."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.shared.reports.figures import save_figure


def plot_curves(path: Path, curves: Mapping[str, Mapping[str, tuple[Array, Array]]]) -> None:
    figure = Figure((12, 5.5), layout="constrained")
    for axes, kind in zip(figure.subplots(1, 2), ("count", "volume"), strict=True):
        for index, (name, both) in enumerate(curves.items()):
            axes.plot(*both[kind], label=name, linestyle="-" if index < 10 else "--", linewidth=1)
        axes.set(title=f"By {kind}", xlabel="False positive rate", ylabel="True positive rate")
        axes.set(xlim=(0, 0.5), ylim=(0.5, 1))
    axes.legend(loc="lower right", fontsize="small")
    save_figure(figure, path)


def plot_weights(path: Path, weights: Mapping[str, Mapping[str, float]]) -> None:
    """A bar chart for each set of weights, side by side."""
    figure = Figure((5 * len(weights), 8), layout="constrained")
    panels = figure.subplots(1, len(weights), squeeze=False)[0]
    for axes, (title, values) in zip(panels, weights.items(), strict=True):
        axes.barh(list(values), list(values.values()))
        axes.set(title=title, ylim=(len(values), -1))
        axes.tick_params(labelsize="small")
    save_figure(figure, path)
