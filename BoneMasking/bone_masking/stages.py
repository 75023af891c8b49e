"""The optional stages of the decision, and which of them run unless the user says otherwise."""

from collections.abc import Collection

from vertebra_labeler.errors import UserError

STAGES = ("prior", "zones", "pooling", "crf")
DEFAULT_STAGES = ("pooling", "crf")


def check_stages(stages: Collection[str]) -> None:
    for stage in stages:
        if stage not in STAGES:
            raise UserError(f"unknown stage {stage!r}: choose among {', '.join(STAGES)}")
