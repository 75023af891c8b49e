"""The widgets that follow a job: its progress, Cancel, and a line for messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import qt
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError

from .JobLogic import JobLogic
from .Widgets import button, textLabel, timer

_POLL_MS = 20


class JobBar:
    def __init__(self, logic: JobLogic, refresh: Callable[[], None], prefix: str = ""):
        """`refresh` updates the owner's widgets, and must call `update`."""
        self._logic, self._refresh = logic, refresh
        self._pollTimer = timer(_POLL_MS, logic.worker.poll)
        self.cancel = button(f"{prefix}cancel", _("Cancel"), _("Stop the job."), logic.cancel)
        self.progress, self.message = qt.QProgressBar(), textLabel(f"{prefix}message")
        self.progress.objectName, self.message.visible = f"{prefix}progress", False

    def showProgress(self, fraction: float) -> None:
        self.progress.value = round(100 * fraction)

    def say(self, message: str) -> None:
        self.message.text, self.message.visible = message[:1].upper() + message[1:], bool(message)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError) as error:
            self.say(str(error))
        self._refresh()

    def update(self) -> None:
        busy = self._logic.busy
        if not busy:
            self._pollTimer.stop()
        elif not self._pollTimer.active:
            self.progress.value = 0
            self._pollTimer.start()
        self.progress.visible = self.cancel.visible = busy
