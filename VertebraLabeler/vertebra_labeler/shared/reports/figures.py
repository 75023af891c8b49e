"""Saving a plot."""

from pathlib import Path

from matplotlib.figure import Figure

from vertebra_labeler.shared.base.files import replacing


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch)
