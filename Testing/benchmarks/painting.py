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

from benchmarks.panel import timed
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
    hovers, steps, presses, releases, settling = [], [], [], [], []
    for number, spot in enumerate(spots):
        keys = Qt.ControlModifier if number % 2 else Qt.NoModifier
        shown = user.hover(annotator.world(spot), view)
        path = [shown.pointAt(annotator.world(spot)) + QPoint(0, 3 * n) for n in range(10)]
        hovers += [seconds(QTest.mouseMove, shown, point) for point in reversed(path)]
        presses.append(seconds(QTest.mousePress, shown, Qt.LeftButton, keys, path[0]))
        steps += [seconds(QTest.mouseMove, shown, point) for point in path[1:]]
        releases.append(seconds(QTest.mouseRelease, shown, Qt.LeftButton, keys, path[-1]))
        time.sleep(0.1)
        settling.append(seconds(user.settle))
    print(title)
    for name, times in (
        ("hover", hovers),
        ("step", steps),
        ("press", presses),
        ("release", releases),
        ("3D update", settling),
    ):
        report(f"  {name}", times)


def time_module(user, annotator):
    with tempfile.TemporaryDirectory() as folder:
        write_image_file(Path(folder) / "large.nii", on_grid(read_scan(SAMPLE), (400, 512, 512)))
        annotator.lookAt(user.load(Path(folder) / "large.nii"))
    timed("Mask bones, first click, 512x512x400", annotator.mask)
    timed("Second click", annotator.mask)
    timed("Paint supervoxels, until ready", annotator.startPainting)
    bone = np.argwhere(annotator.voxels())
    spots = iter(bone[np.random.default_rng(0).choice(len(bone), (6, 16))])
    for size, radius in ((0, 0), (2, 0), (0, 5)):
        annotator.set("size", size)
        annotator.set("radius", radius)
        time_strokes(user, annotator, next(spots), f"Size {size}, radius {radius} mm")
    annotator.set("radius", 0)
    time_strokes(user, annotator, next(spots), "In 3D", user.application.threeDView)
    user.click("byVoxel")
    for radius in (0, 20):
        annotator.set("radius", radius)
        time_strokes(
            user, annotator, next(spots), f"Scribbles, radius {radius} mm (the cut is the release)"
        )
    time.sleep(0.1)
    user.settle()
    timed("Learn from my strokes", user.click, "learn")
    time.sleep(0.1)
    user.settle()
    timed("Next doubtful region", user.click, "nextDoubtful")
    timed("Undo", user.click, "undo")
    timed("Outlines in three views", user.click, "outlines")
    user.click("outlines")
    user.click("byVoxel")
    annotator.set("radius", 0)


def take_screenshots(user, annotator, folder):
    slicer.mrmlScene.Clear()
    volume = user.load(SAMPLE, "SpineAndBoneChestCT")
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevel(1300, 300)
    annotator.lookAt(volume)
    user.click("vertebrae")
    annotator.mask()
    user.application.threeDView.camera.Zoom(1.25)
    user.screenshot(folder / "BoneMasking.png")

    for key in annotator.segmentation.GetSegmentation().GetSegmentIDs()[1:]:
        annotator.segmentation.GetDisplayNode().SetSegmentVisibility(key, False)
    annotator.startPainting()
    annotator.set("size", 2)
    for name in ("outlines", "rejected"):
        user.click(name)
    spot = np.array([2.0, -72, -172])
    for view in user.application.views.values():
        view.node.SetFieldOfView(*np.multiply(view.node.GetFieldOfView(), [0.35, 0.35, 1]))
        view.node.JumpSliceByCentering(*spot)
    user.hover(spot)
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
