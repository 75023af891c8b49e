"""Loading the kind of labeller that a model's folder holds."""

from pathlib import Path

from vertebra_labeler.labeller import Labeller


def load_labeller(model: Path | None, device: str = "auto") -> Labeller:
    """The labeller of that folder, or the shipped one. It may be a model of the paper preset."""
    if model and (model / "paper.json").exists():
        from vertebra_labeler.paper.inference import PaperLabeller

        return PaperLabeller(model, device)
    return Labeller(model, device)
