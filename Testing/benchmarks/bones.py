"""Times a mask of every bone: each file from Python, then edits, renames and exports in the panel.

Usage: PYTHONPATH=Testing:VertebraLabeler:BoneMasking xvfb-run -a python -m benchmarks.bones CORPUS
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import slicer

from bone_masking.mask_files import write_mask, write_surfaces
from dicom_writer import write_series
from host.application import Application
from host.user import User
from samples import on_grid
from vertebra_labeler.reading import open_scan, read_scan

CASE, SHAPE = "ACRIN-NSCLC-FDG-PET-042", (135, 512, 512)
ENDINGS = (".seg.nrrd", ".nii.gz", ".csv", ".stl", ".dcm")


def timed(name, action, *arguments):
    wall, processor = time.perf_counter(), time.process_time()
    result = action(*arguments)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"  {name}: {1000 * wall:.0f} ms ({1000 * processor:.0f} ms of processor)", flush=True)
    return result


def time_files(mask, scan, folder):
    print(f"From Python, {len(mask.segments)} segments")
    for ending in ENDINGS:
        timed(ending, write_mask, folder / f"python{ending}", mask, scan)
    timed("A surface for each bone", write_surfaces, folder / "python", mask)


def time_renames(volume):
    from VertebraLabelerLib.PointList import PointList
    from VertebraLabelerLib.Review import Review

    points = PointList.of(volume)
    review = Review(points, points.load(), lambda: None)
    timed("Rename", review.edit, lambda draft: draft.renamed("T7", "T8"))
    timed("Undo it", review.undo)
    timed("Shift", review.edit, lambda draft: draft.shifted(-1))
    timed("Undo it", review.undo)
    review.removeObservers()


def time_edits(user, node, volume):
    """What follows a stroke of any effect, apart from the stroke itself."""
    from BoneMaskingLib.Scene.Images import orientedImage
    from BoneMaskingLib.Scene.Keepers import catchUpSurfaces, settle
    from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
    from SpineAndBoneLib.Geometry import volumeAffine

    editor = user.widget("editor").logic
    rib = np.argwhere(SegmentOnScan(node, "Left rib 7", volume).wholeMask())
    brush = orientedImage(
        np.ones((5, 20, 20)), rib[len(rib) // 2] - (2, 10, 10), volumeAffine(volume)
    )
    add, remove = editor.ModificationModeAdd, editor.ModificationModeRemove
    for key, mode in (("Bone", remove), ("Bone", add), ("Left rib 7", remove), ("Sternum", add)):
        editor.SaveStateForUndo()
        editor.ModifySegmentByLabelmap(node, key, brush, mode, True, False)
        timed(f"After {'painting' if mode == add else 'erasing'} {key}", settle, node)
    editor.Undo()
    timed("After undo", settle, node)
    timed("In the next pause", catchUpSurfaces)


def time_scene(user, node, volume, folder):
    from BoneMasking import BoneMaskingLogic

    print("In the panel, with 3D surfaces")
    time_renames(volume)
    time_edits(user, node, volume)
    print("Without them, as while painting supervoxels")
    node.RemoveClosedSurfaceRepresentation()
    time_edits(user, node, volume)
    timed("Mark as reviewed", user.click, "reviewed")
    logic = BoneMaskingLogic()
    for ending in ENDINGS:
        timed(
            f"Export {ending}", logic.export, node, volume, folder / f"panel{ending}", folder / "ct"
        )
    timed("Export surfaces", logic.exportSurfaces, node, volume, folder / "panel")


def main(corpus, folder):
    from bone_masking.masker import Masker

    ct = on_grid(read_scan(corpus / "scans" / CASE / "ct.nii.gz"), SHAPE)
    scan = open_scan(write_series(folder / "ct", ct))
    masker = Masker(device="cpu")
    time_files(timed("Masking", lambda: masker.mask(scan.volume, bones=True)), scan, folder)

    application = Application()
    from BoneMasking import BoneMaskingWidget
    from SpineAndBoneLib.Geometry import setScan
    from VertebraLabeler import VertebraLabelerLogic

    module, user = application.openModule(BoneMaskingWidget), User(application)
    user.panel, user.worker = module.panel, module.panel.logic.worker
    volume = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    setScan(volume, scan.volume)
    user.settle()
    user.widget("points").setCurrentNode(VertebraLabelerLogic().label(volume))
    user.click("bones")
    timed("Click to 3D, with the worker warm", lambda: (user.click("mask"), user.waitForJob()))
    time_scene(user, module.panel.editor.segmentationNode, volume, folder)
    application.closeModule(module)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
