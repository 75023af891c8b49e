"""Having the worker measure the bodies that a review lacks, while the user goes on correcting."""

import time
from typing import Any

import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Dependencies import ensureTorch, installedTorch
from SpineAndBoneLib.Geometry import scanOf
from SpineAndBoneLib.JobLogic import POLL_MS
from SpineAndBoneLib.WorkerClient import Callbacks, sharedWorker
from vertebra_labeler.errors import UserError
from vertebra_labeler.measuring.bodies import bodies_from_json
from vertebra_labeler.measuring.sites import surroundings

from .Review import Review

_JOB = "vertebra_labeler.jobs:measure_bodies"


def askToMeasure(review: Review) -> None:
    """Makes `review.isMeasuring` true if anything is missing, even after a failure."""
    if review.bodies.missing(review.draft):
        ensureTorch()
    review.bodies.want()


def goOnMeasuring(review: Review, settings: dict[str, Any]) -> None:
    """Starts on the missing bodies if the worker is free. Its caller polls the worker.

    Nothing records that a job is out. One that is lost, as when another is cancelled, leaves the
    worker idle and the bodies missing, and so is started again.
    """
    worker, bodies = sharedWorker(), review.bodies
    if not (worker.idle and review.isMeasuring):
        return
    checksum = bodies.checksum

    def onResult(text: str) -> None:
        if bodies.checksum == checksum:  # The voxels may have changed while the job ran.
            bodies.add(bodies_from_json(text))

    def onError(message: str) -> None:
        bodies.failure = message

    if installedTorch() is None:
        onError(_("Measuring needs PyTorch."))
        return
    sites = bodies.missing(review.draft)
    scan = surroundings(scanOf(review.points.volumeNode), sites)
    callbacks = Callbacks(lambda _fraction: None, onResult, onError)
    try:
        worker.submit(_JOB, scan, settings | {"sites": sites}, callbacks, inBackground=True)
    except OSError as error:
        onError(str(error))


def measureNow(review: Review, settings: dict[str, Any]) -> None:
    """Returns when no body is missing. Raises UserError if one cannot be measured."""
    volumeNode = review.points.volumeNode
    askToMeasure(review)
    while review.isMeasuring:
        if not slicer.mrmlScene.IsNodePresent(volumeNode):
            raise UserError(_("The volume was deleted, so the job was stopped."))
        goOnMeasuring(review, settings)
        time.sleep(POLL_MS / 1000)
        sharedWorker().poll()
        slicer.app.processEvents()
    if review.bodies.failure:
        raise UserError(review.bodies.failure)
    review.bodies.keepInStep(review.draft)
