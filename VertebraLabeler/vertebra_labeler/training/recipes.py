"""The settings that the shipped networks were trained with, and those for fine-tuning them."""

from vertebra_labeler.shared.fitting.settings import Recipe, Settings

DEFAULT_SETTINGS: Recipe = {"localiser": Settings(steps=7000), "btrfly": Settings(steps=7000)}
# A few cases would shift the normalisation far, and the rest of the spine would be forgotten.
FINE_TUNING: Recipe = dict.fromkeys(
    DEFAULT_SETTINGS, Settings(steps=300, learning_rate=1.5e-4, frozen_norm=True)
)
