"""Times the Bone Masking module in the test host, or takes the manual's screenshots.

Usage: PYTHONPATH=Testing:VertebraLabeler:BoneMasking xvfb-run -a python -m benchmarks.painting \
    [SCREENSHOT_FOLDER]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import slicer
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from benchmarks.bones import timed
from host.annotator import Annotator
from host.application import Application
from host.user import User
from samples import SAMPLE, on_grid
from vertebra_labeler.reading import read_scan
from vertebra_labeler.reading.image_files import write_image_file


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def report(name, times):
    median, high, most = 1000 * np.percentile(times, [50, 95, 100])
    print(f"{name}: median {median:.0f} ms, 95th percentile {high:.0f} ms, most {most:.0f} ms")


def time_strokes(user, annotator, spots, title, view=None):
    """Hovers, then drags 30 pixels, at each spot. Every other stroke erases."""
    times = {name: [] for name in ("hover", "step", "press", "release", "afterwards", "undo")}
    for number, spot in enumerate(spots):
        keys = Qt.ControlModifier if number % 2 else Qt.NoModifier
        shown = view or user.application.views["Yellow"]
        if not view:
            shown.node.JumpSliceByOffsetting(*annotator.world(spot))
        path = [shown.pointAt(annotator.world(spot)) + QPoint(0, 3 * n) for n in range(10)]
        times["hover"] += [seconds(QTest.mouseMove, shown, point) for point in reversed(path)]
        times["press"].append(seconds(QTest.mousePress, shown, Qt.LeftButton, keys, path[0]))
        # In 3D, a drag that starts on nothing turns the camera, and its release only renders.
        if not annotator.workspace.gestures.dragging:
            QTest.mouseRelease(shown, Qt.LeftButton, keys, path[0])
            continue
        times["step"] += [seconds(QTest.mouseMove, shown, point) for point in path[1:]]
        times["release"].append(seconds(QTest.mouseRelease, shown, Qt.LeftButton, keys, path[-1]))
        times["afterwards"].append(longest_turn(user, annotator))
        if number % 4 == 3:
            times["undo"].append(seconds(user.widget("editor").undo))
            annotator.waitForMeshes()
    print(title)
    for name, values in times.items():
        report(f"  {name}", values)


def longest_turn(user, annotator):
    """The longest that the event loop is held up, while the meshes and undo catch up."""
    time.sleep(0.1)
    turns = [seconds(user.application.processEvents)]
    while not annotator.workspace.meshes.upToDate:
        turns.append(seconds(user.application.processEvents))
    turns.append(seconds(user.application.processEvents))  # The copy for undo.
    return max(turns)


def time_module(user, annotator):
    with tempfile.TemporaryDirectory() as folder:
        write_image_file(Path(folder) / "large.nii", on_grid(read_scan(SAMPLE), (400, 512, 512)))
        annotator.lookAt(user.load(Path(folder) / "large.nii"))
    timed("Mask bones, first click, 512x512x400", annotator.mask)
    timed("Paint supervoxels at once, until ready", annotator.startPainting)
    timed("Then until the meshes show", annotator.waitForMeshes)
    bone = np.argwhere(annotator.voxels())
    spots = iter(bone[np.random.default_rng(0).choice(len(bone), (6, 20))])
    time_strokes(user, annotator, next(spots), "Default settings")
    time_strokes(user, annotator, next(spots), "In 3D", user.application.threeDView)
    annotator.set("size", 0)
    for radius in (0, 5):
        annotator.set("radius", radius)
        time_strokes(user, annotator, next(spots), f"Single supervoxels, radius {radius} mm")
    user.click("byVoxel")
    for radius in (0, 20):
        annotator.set("radius", radius)
        time_strokes(
            user, annotator, next(spots), f"Scribbles, radius {radius} mm (the cut is the release)"
        )
    outlines = user.widget("outlines")
    report("Outlines in three views", [seconds(outlines.click) for _ in range(40)][::2])
    for name in ("learn", "review"):
        report(name.title(), [seconds(user.widget(name).click) for _ in range(5)])
    report("Skipping to the next stop", [seconds(user.widget("skipPlace").click) for _ in range(3)])


def take_screenshots(user, annotator, folder):
    slicer.mrmlScene.Clear()
    volume = user.load(SAMPLE, "SpineAndBoneChestCT")
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevel(1300, 300)
    annotator.lookAt(volume)
    user.click("bones")
    annotator.mask()
    user.application.threeDView.camera.Zoom(1.25)
    user.screenshot(folder / "BoneMasking.png")

    annotator.startPainting()
    user.click("rendering")
    user.click("review")
    tour = annotator.workspace.tour
    while tour.place is not tour.places[-1] and not tour.place.masked:
        user.click("skipPlace")
    for view in user.application.views.values():
        view.node.SetFieldOfView(*np.multiply(view.node.GetFieldOfView(), [0.35, 0.35, 1]))
    annotator.waitForMeshes()
    user.screenshot(folder / "SupervoxelPaint.png")


if __name__ == "__main__":
    application = Application()
    from BoneMasking import BoneMaskingWidget

    module, user = application.openModule(BoneMaskingWidget), User(application)
    if len(sys.argv) > 1:
        take_screenshots(user, Annotator(user), Path(sys.argv[1]))
    else:
        time_module(user, Annotator(user))
    application.closeModule(module)
