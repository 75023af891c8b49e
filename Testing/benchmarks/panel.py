"""Times clicks and edits in the panel, in the test host, and takes the manual's screenshot.

Usage: PYTHONPATH=Testing:VertebraLabeler xvfb-run -a python -m benchmarks.panel [SCREENSHOT.png]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import slicer
from PySide6.QtWidgets import QFileDialog

from host.application import Application
from host.user import User, points
from samples import SAMPLE, on_grid
from vertebra_labeler.reading import read_scan
from vertebra_labeler.reading.image_files import write_image_file


def timed(user, name, action, *arguments):
    """Times an action with the redrawing of the labels, then any measuring that it sets off."""
    start, cpu = time.perf_counter(), time.process_time()
    action(*arguments)
    for view in user.application.views.values():
        view.texts()
    line = f"{name}: {1000 * (time.perf_counter() - start):.0f} ms"
    line += f" ({1000 * (time.process_time() - cpu):.0f} ms of Slicer's CPU)"
    if user.widget("findings").text() == "Measuring...":
        user.waitForNumbers()
        line += f", numbers after {1000 * (time.perf_counter() - start):.0f} ms"
    print(line)


def time_clicks_and_edits(user, folder):
    time_it = partial(timed, user)
    write_image_file(folder / "large.nii", on_grid(read_scan(SAMPLE), (300, 512, 512)))
    user.load(folder / "large.nii")
    time_it("First click, 512x512x300", user.label)
    slicer.mrmlScene.RemoveNode(slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")[0])
    time_it("Second click", user.label)
    centres = points()
    time_it("Select a row", user.select, "T6")
    time_it("Rename", user.choose, "rename", "T7")
    time_it("Undo", user.click, "undo")
    time_it("Redo", user.click, "redo")
    time_it("Shift", user.click, "shiftUp")
    time_it("Drag, press to release", user.drag, centres["T9"], centres["T9"] + [0, 5, 0])
    user.select("T11")
    time_it("Delete", user.click, "delete")
    user.click("add")
    time_it("Add", user.drag, centres["T11"])
    time_it("Declare T13", user.choose, "thoracic", "13 thoracic (T13)")
    time_it("Tilt to the disc", user.click, "tilt")
    time_it("Show the straightened view", user.click, "straighten")
    time_it("Copy", user.click, "copy")
    QFileDialog.getSaveFileName = lambda *_arguments: str(folder / "page.pdf")
    time_it("Save the report page", user.choose, "export", "Report page...")
    for box in ("straighten", "tilt"):
        user.click(box)


def take_screenshot(user, path):
    slicer.mrmlScene.Clear()
    slicer.util.setSliceViewerLayers(user.load(SAMPLE, "SpineAndBoneChestCT"), fit=True)
    user.label()
    user.waitForNumbers()
    user.click("straighten")
    user.click("tilt")
    user.select("T8")
    user.application.window.adjustSize()
    user.screenshot(path)


if __name__ == "__main__":
    application = Application()
    from VertebraLabeler import VertebraLabelerWidget

    module = application.openModule(VertebraLabelerWidget)
    with tempfile.TemporaryDirectory() as scratch:
        time_clicks_and_edits(User(application), Path(scratch))
    if len(sys.argv) > 1:
        take_screenshot(User(application), sys.argv[1])
    application.closeModule(module)
