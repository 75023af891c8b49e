"""The labeller's networks, and where their shipped weights are."""

from pathlib import Path

from vertebra_labeler.shared.nets.loading import Networks

from .bodies import BodyNet
from .btrfly import Btrfly
from .localising import Localiser

SHIPPED_MODEL = Path(__file__).parents[1] / "weights"
NETWORKS: Networks = {
    "localiser": lambda settings: Localiser(settings["width"]),
    "btrfly": lambda settings: Btrfly(settings["width"]),
    "body": lambda settings: BodyNet(settings["width"]),
}
