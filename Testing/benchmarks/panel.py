"""Times clicks and edits in the panel, in the test host, and takes the manual's screenshot.

Usage: PYTHONPATH=Testing:VertebraLabeler xvfb-run -a python -m benchmarks.panel [SCREENSHOT.png]
"""

import sys
import tempfile
import time
from pathlib import Path

import slicer

from host.application import Application
from host.user import User, points
from samples import SAMPLE, on_grid
from vertebra_labeler.reading import read_scan
from vertebra_labeler.reading.image_files import write_image_file


def timed(name, action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    print(f"{name}: {1000 * (time.perf_counter() - start):.0f} ms")


def time_clicks_and_edits(user):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.nii"
        write_image_file(path, on_grid(read_scan(SAMPLE), (300, 512, 512)))
        user.load(path)
    timed("First click, 512x512x300", user.label)
    slicer.mrmlScene.RemoveNode(slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")[0])
    timed("Second click", user.label)
    for view in user.application.views.values():
        view.fit()
    centres = points()
    timed("Select a row", user.select, "T6")
    timed("Rename", user.choose, "rename", "T7")
    timed("Undo", user.click, "undo")
    timed("Redo", user.click, "redo")
    timed("Shift", user.click, "shiftUp")
    timed("Drag, press to release", user.drag, centres["T9"], centres["T9"] + [0, 5, 0])
    user.select("T11")
    timed("Delete", user.click, "delete")
    user.click("add")
    timed("Add", user.drag, centres["T11"])
    timed("Declare T13", user.choose, "thoracic", "13 thoracic (T13)")


def take_screenshot(user, path):
    slicer.mrmlScene.Clear()
    display = user.load(SAMPLE, "SpineAndBoneChestCT").GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevel(1300, 300)
    user.label()
    for view in user.application.views.values():
        view.fit()
    user.select("T8")
    user.screenshot(path)


if __name__ == "__main__":
    application = Application()
    from VertebraLabeler import VertebraLabelerWidget

    module = application.openModule(VertebraLabelerWidget)
    time_clicks_and_edits(User(application))
    if len(sys.argv) > 1:
        take_screenshot(User(application), sys.argv[1])
    application.closeModule(module)
