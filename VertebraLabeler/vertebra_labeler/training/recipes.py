"""The settings that the shipped networks were trained with, and those for fine-tuning them."""

from vertebra_labeler.shared.fitting.settings import Recipe, Settings

DEFAULT_SETTINGS: Recipe = {
    "localiser": Settings(steps=7000),
    "btrfly": Settings(steps=7000),
    "body": Settings(steps=2000, batch=16, learning_rate=4e-3),
}
# A few cases would shift the normalisation far, and the rest of the spine would be forgotten.
FINE_TUNING: Recipe = dict.fromkeys(
    ("localiser", "btrfly"), Settings(steps=300, learning_rate=1.5e-4, frozen_norm=True)
)
# The folds that the decoder is fitted to. They are small, so that a CPU trains them in minutes.
CALIBRATION: Recipe = {"btrfly": Settings(steps=700, width=8, batch=8, learning_rate=6e-3)}
