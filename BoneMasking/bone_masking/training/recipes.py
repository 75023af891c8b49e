"""The default recipes."""

from vertebra_labeler.shared.fitting.settings import Settings

FROM_SCRATCH = {
    "bone": Settings(steps=10000, width=32, batch=6),
    "vertebra": Settings(steps=6000, width=16, batch=6, learning_rate=4e-3),
}
FINE_TUNING = Settings(steps=1000, batch=6, learning_rate=7e-4)
PARTS = (*FROM_SCRATCH, "classifiers")
