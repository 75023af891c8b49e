"""All that `train` can train: the product's networks, the paper's, and its adversaries."""

from collections.abc import Sequence
from dataclasses import replace

from vertebra_labeler.datasets.store import Handle
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.fitting.task import Task
from vertebra_labeler.training.btrfly_task import btrfly_task
from vertebra_labeler.training.run import TRAINABLES, Trainable

from .adversaries import Adversary
from .network import PaperBtrfly
from .task import paper_task, projected_cases


def _btrfly_with_adversary(
    training: Sequence[Handle], held_out: Sequence[Handle], settings: Settings
) -> Task:
    return replace(btrfly_task(training, held_out, settings), adversary=Adversary)


ALL_TRAINABLES = TRAINABLES | {
    "btrfly": replace(TRAINABLES["btrfly"], task=_btrfly_with_adversary),
    "paper": Trainable(PaperBtrfly, paper_task, projected_cases),
}
