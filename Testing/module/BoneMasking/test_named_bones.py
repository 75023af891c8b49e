"""A mask of every bone in the scene: editing it, renumbering it, and saving it."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from bone_masking.bone_mask import Segment
from bone_masking.mask_files import write_mask
from bone_masking.supervoxels.grid import subsampled
from host.scene import reopenScene, transformNode, turn
from made_skeleton import RIB_OFFSET, box, made_skeleton
from vertebra_labeler.corrections import Draft
from vertebra_labeler.reading import read_volume
from vertebra_labeler.shared.base.volume import Volume


class Bench:
    """The sample with its labels and a made mask, and an editor that works as any effect does."""

    def __init__(self, user, sample, labelling, bones=True, draft=None):
        from BoneMaskingLib.Scene.NewSegmentation import newSegmentation
        from BoneMaskingLib.Watcher import watchScene
        from SpineAndBoneLib.Geometry import setScan
        from VertebraLabelerLib.PointList import PointList

        draft = draft or Draft.start(labelling.evidence)
        self.user, self.centres = user, labelling.centres
        self.scan = subsampled(sample.cropped((0, 40, 40), (133, 230, 220)), 4.5)
        self.made = made_skeleton(self.scan, draft.labelling, bones)
        volume = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "Chest")
        setScan(volume, self.scan)
        PointList.create(volume).show(draft)
        newSegmentation(volume, self.made)
        watchScene()
        self.openEditor()

    @property
    def volume(self):
        return slicer.util.getNode("Chest")

    @property
    def node(self):
        return slicer.util.getNodesByClass("vtkMRMLSegmentationNode")[-1]

    def openEditor(self):
        self.editor = slicer.vtkSlicerSegmentEditorLogic()
        self.editor.SetMRMLScene(slicer.mrmlScene)
        self.settings = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
        self.settings.SetOverwriteMode(self.settings.OverwriteNone)
        self.settings.SetActiveEffectName("Paint")
        self.editor.SetSegmentEditorNode(self.settings)
        self.editor.SetSegmentationNode(self.node)
        self.editor.SetSourceVolumeNode(self.volume)

    def review(self):
        from VertebraLabelerLib.PointList import PointList
        from VertebraLabelerLib.Review import Review

        points = PointList.of(self.volume)
        review = Review(points, points.load(), lambda: None)
        review.removeObservers()  # Nothing but its own edits changes the list.
        return review

    def rename(self, level, name):
        from VertebraLabeler import VertebraLabelerLogic

        VertebraLabelerLogic().rename(self.volume, level, name)

    def names(self):
        """By ID, which is each segment's name when it was made."""
        segmentation = self.node.GetSegmentation()
        return {key: segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()}

    def plainNames(self, *keys):
        return [self.names()[key].rstrip("?") for key in keys]

    def voxels(self, key):
        return slicer.util.arrayFromSegmentBinaryLabelmap(self.node, key, self.volume) > 0

    def region(self, level, offset=(0, 0, 0), reach=(3, 3, 0)):
        region = self.scan.with_voxels(np.zeros(self.scan.shape, bool))
        box(region, self.centres[level] + offset, reach)[...] = True
        return region.voxels

    def paint(self, key, region, erase=False):
        self.modify(key, region, "Remove" if erase else "Add")
        self.user.settle()

    def modify(self, key, region, mode):
        from BoneMaskingLib.Scene.Images import orientedImage
        from SpineAndBoneLib.Geometry import volumeAffine

        editor = self.editor
        editor.SetCurrentSegmentID(key)
        editor.SaveStateForUndo()
        modifier = orientedImage(region, np.zeros(3, int), volumeAffine(self.volume))
        mode = getattr(editor, f"ModificationMode{mode}")
        editor.ModifySegmentByLabelmap(self.node, key, modifier, mode, True, False)

    def undo(self):
        self.editor.Undo()
        self.user.settle()

    def redo(self):
        self.editor.Redo()
        self.user.settle()

    def partIds(self):
        return [key for key in self.names() if key not in ("Bone", "Lesion")]

    def labels(self):
        """Each voxel's part, by its place in the list, once they are seen to fill Bone exactly."""
        from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan

        keys = ["Bone", *self.partIds()]
        bone, *parts = (SegmentOnScan(self.node, key, self.volume).wholeMask() for key in keys)
        assert np.array_equal(sum(part.view(np.uint8) for part in parts), bone)
        return sum(part * np.uint8(number) for number, part in enumerate(parts, 1))

    def export(self, path):
        from BoneMasking import BoneMaskingLogic

        return BoneMaskingLogic().export(self.node, self.volume, path)


@pytest.fixture
def bench(console, sample, sample_labelling):
    return Bench(console, sample, sample_labelling)


PAST_RIB = {"offset": RIB_OFFSET["Left"] + [40, 0, 0], "reach": (8, 3, 0)}
IN_RIB = {"offset": RIB_OFFSET["Left"]}


class TestEditing:
    @pytest.mark.parametrize("overwrite", ["OverwriteNone", "OverwriteAllSegments"])
    @pytest.mark.parametrize(
        ("key", "where", "erase", "owner"),
        [
            ("Bone", PAST_RIB, False, "Left rib 7"),
            ("Bone", {"offset": (0, 60, 0)}, False, "Other bone"),
            ("Bone", IN_RIB, True, None),
            ("Sternum", {"offset": (0, 60, 0)}, False, "Sternum"),
            ("T7", IN_RIB, False, "T7"),
            ("Left rib 7", IN_RIB, True, None),
        ],
    )
    def test_bone_and_its_parts_agree_after_an_edit_its_undo_and_its_redo(
        self, bench, overwrite, key, where, erase, owner
    ):
        bench.settings.SetOverwriteMode(getattr(bench.settings, overwrite))
        before, region = bench.labels(), bench.region("T7", **where)
        expected = np.where(region, bench.partIds().index(owner) + 1 if owner else 0, before)
        assert not np.array_equal(expected, before)
        bench.paint(key, region, erase)
        assert np.array_equal(bench.labels(), expected)
        bench.undo()
        assert np.array_equal(bench.labels(), before)
        bench.redo()
        assert np.array_equal(bench.labels(), expected)

    @pytest.mark.parametrize("mode", ["Add", "Set"])
    @pytest.mark.parametrize("key", ["Bone", "Left rib 7"])
    def test_painting_a_segment_over_itself_loses_nothing_where_the_editor_overwrites(
        self, bench, key, mode
    ):
        bench.settings.SetOverwriteMode(bench.settings.OverwriteAllSegments)
        region = bench.region("T7", **PAST_RIB)
        expected = np.where(region, bench.partIds().index("Left rib 7") + 1, bench.labels())
        bench.modify(key, bench.voxels(key) | region, mode)
        bench.settings.SetActiveEffectName("")  # As Threshold does on Apply.
        bench.user.settle()
        assert np.array_equal(bench.labels(), expected)

    def test_with_vertebrae_alone_the_rest_stays_unnamed(self, console, sample, sample_labelling):
        bench = Bench(console, sample, sample_labelling, bones=False)
        behind, pastRib = bench.region("T7", (0, 16, 0), (3, 6, 0)), bench.region("T7", **PAST_RIB)
        bench.paint("Bone", behind | pastRib)
        assert bench.voxels("T7")[behind].all() and not bench.voxels("T7")[pastRib].any()
        bench.paint("T7", behind, erase=True)
        assert bench.voxels("Bone")[behind].all() and not bench.voxels("T7")[behind].any()
        bench.paint("Bone", behind, erase=True)
        bench.undo()
        assert bench.voxels("Bone")[behind].all() and not bench.voxels("T7")[behind].any()

    def test_a_deleted_segments_voxels_become_other_bone(self, bench):
        bone, rib = bench.voxels("Bone"), bench.voxels("Left rib 7")
        bench.node.RemoveSegment("Left rib 7")
        bench.user.settle()
        assert bench.voxels("Other bone")[rib].all() and np.array_equal(bench.labels() > 0, bone)

    def test_a_new_segment_becomes_a_part_when_it_gets_a_bones_name(self, bench):
        region = bench.region("T7", **PAST_RIB)
        bench.node.GetSegmentation().AddEmptySegment("New", "New")
        bench.paint("New", region)
        assert not bench.voxels("Bone")[region].all()
        bench.node.GetSegmentation().GetSegment("New").SetName("left  Humerus")
        bench.user.settle()
        assert (bench.labels()[region] == len(bench.names()) - 1).all()

    def test_another_segment_on_bones_layer_is_kept(self, bench):
        region = bench.region("T7", (0, 60, 0))
        bench.node.GetSegmentation().AddEmptySegment("Lesion", "Lesion")
        bench.paint("Lesion", region)
        bench.paint("T7", region)
        assert np.array_equal(bench.voxels("Lesion"), region) and bench.labels()[region].all()

    def test_editing_goes_on_after_a_save_and_in_the_reopened_scene(self, bench, tmp_path):
        assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "first.mrb"))
        bench.paint("Bone", bench.region("T7", **PAST_RIB))
        assert bench.voxels("Left rib 7")[bench.region("T7", **PAST_RIB)].all()
        reopenScene(bench.user, tmp_path)
        bench.openEditor()
        bench.paint("Bone", bench.region("T8", **PAST_RIB))
        assert bench.voxels("Left rib 8")[bench.region("T8", **PAST_RIB)].all()
        assert bench.labels().any()

    def test_an_edit_on_another_grid_is_followed(self, bench):
        from BoneMaskingLib.Scene.Images import orientedImage
        from SpineAndBoneLib.Geometry import volumeAffine

        region = bench.region("T7", **IN_RIB)
        expected = np.where(region, 0, bench.labels())
        flip = np.diag([-1.0, 1, 1, 1])
        flip[0, 3] = len(region) - 1
        modifier = orientedImage(~region[::-1], np.zeros(3, int), volumeAffine(bench.volume) @ flip)
        logic = slicer.modules.segmentations.logic()
        logic.SetBinaryLabelmapToSegment(modifier, bench.node, "Bone", logic.MODE_MERGE_MIN)
        bench.user.settle()
        assert np.array_equal(bench.labels(), expected)

    def test_only_the_surfaces_of_the_changed_bones_are_rebuilt(self, bench):
        from BoneMaskingLib.Scene.Surfaces import showSurfaces

        showSurfaces(bench.node)
        surfaceOf = bench.node.GetClosedSurfaceInternalRepresentation
        untouched, leftEnd = surfaceOf("T3"), surfaceOf("Left rib 7").GetBounds()[0]
        bench.paint("Bone", bench.region("T7", **PAST_RIB))
        assert surfaceOf("T3") is untouched and surfaceOf("Left rib 7").GetBounds()[0] < leftEnd - 5

    def test_bones_surface_catches_up_in_a_pause_also_after_an_undo(self, bench):
        from BoneMaskingLib.Scene.Surfaces import showSurfaces
        from BoneMaskingLib.Watcher import watchScene

        def triangles():
            return bench.node.GetClosedSurfaceInternalRepresentation("Bone").GetNumberOfCells()

        showSurfaces(bench.node)
        neither = triangles()
        for level in ("T7", "T8"):
            bench.modify("Sternum", bench.region(level, (0, 60, 0), (6, 6, 6)), "Add")
            watchScene()
        assert triangles() == neither
        bench.user.waitUntil(lambda: triangles() > neither, seconds=20)
        both = triangles()
        bench.undo()
        bench.user.waitUntil(lambda: neither < triangles() < both, seconds=20)
        bench.redo()
        assert triangles() == both


class TestRenumbering:
    def test_one_rename_renumbers_vertebrae_and_ribs_and_keeps_the_painting(self, bench):
        from BoneMaskingLib.Scene.Segments import tagOf

        bench.paint("Bone", bench.region("T7", **PAST_RIB))
        before = bench.labels()
        bench.rename("T7", "T8")
        keys = "T1", "T7", "T12", "Left rib 7", "Right rib 12", "Sternum"
        assert bench.plainNames(*keys) == [
            "T2",
            "T8",
            "L1",
            "Left rib 8",
            "Right rib 13",
            "Sternum",
        ]
        segment, rib = (
            bench.node.GetSegmentation().GetSegment("Left rib 7"),
            Segment.rib("Left", 8, True),
        )
        assert tagOf(segment, "TerminologyEntry") == rib.terminology
        assert np.allclose(segment.GetColor(), rib.colour)
        assert np.array_equal(bench.labels(), before)

    def test_doubt_follows_the_labeller_until_it_is_reviewed(self, bench):
        review = bench.review()
        review.edit(
            lambda draft: draft.shifted(1).unpinned(
                draft.shifted(1).marks[len(draft.marks) // 2].level
            )
        )
        assert not any(vertebra.sure for vertebra in review.draft.labelling.vertebrae)
        assert [bench.names()[key] for key in ("T7", "Left rib 7")] == ["T8?", "Left rib 8?"]
        review.edit(lambda draft: replace(draft, reviewed=True))
        assert not any(name.endswith("?") for name in bench.names().values())

    def test_a_rib_that_is_pushed_off_the_count_comes_back_in_a_reopened_scene(
        self, bench, tmp_path
    ):
        names, before = bench.plainNames(*bench.names()), bench.labels()
        bench.rename("T7", "T6")
        assert bench.plainNames("T1", "Left rib 1") == ["C7", "Left unnumbered rib"]
        bench.export(tmp_path / "a.nii")
        assert (read_volume(tmp_path / "a.nii").voxels[bench.voxels("Left rib 1")] == 100).all()
        reopenScene(bench.user, tmp_path)
        bench.rename("T6", "T7")
        assert bench.plainNames(*bench.names()) == names and np.array_equal(bench.labels(), before)

    def test_a_rib_that_a_miscount_left_out_gets_its_number(
        self, console, sample, sample_labelling
    ):
        miscount = Draft.start(sample_labelling.evidence).renamed("T7", "T6")
        bench = Bench(console, sample, sample_labelling, draft=miscount)
        bench.rename("T6", "T7")
        assert bench.plainNames("Right unnumbered rib", "Right rib 1") == [
            "Right rib 1",
            "Right rib 2",
        ]

    def test_a_declared_count_a_deletion_undo_and_redo_are_followed(self, bench):
        review, keys = bench.review(), ("T12", "Left rib 12")
        review.edit(lambda draft: draft.renamed("T2", "T2").declared(11, None))
        assert bench.plainNames(*keys) == ["L1", "Left rib 12"]
        review.undo()
        assert bench.plainNames(*keys) == ["T12", "Left rib 12"]
        review.edit(lambda draft: draft.renamed("T2", "T2").without("T7"))
        deleted = ["Unnumbered vertebra", "Left unnumbered rib", "T7", "Left rib 7"]
        assert bench.plainNames("T7", "Left rib 7", "T8", "Left rib 8") == deleted
        review.undo()
        assert bench.plainNames("T7", "Left rib 7") == ["T7", "Left rib 7"]
        review.redo()
        assert bench.plainNames("T7", "Left rib 7", "T8", "Left rib 8") == deleted

    def test_a_spine_with_four_lumbar_vertebrae_is_followed_and_exported(self, bench, tmp_path):
        review, keys = bench.review(), ("L1", "L2", "L3")
        review.edit(lambda draft: draft.renamed("L1", "L3").declared(12, 4))
        assert bench.plainNames(*keys) == ["L3", "L4", "S1"]
        bench.export(tmp_path / "a.nii")
        assert np.array_equal(read_volume(tmp_path / "a.nii").voxels == 29, bench.voxels("L3"))
        review.edit(lambda draft: draft.declared(12, 5))
        assert bench.plainNames(*keys) == ["L3", "L4", "L5"]

    def test_the_editors_undo_and_redo_go_past_a_rename_and_keep_it(self, bench):
        states = [bench.labels()]
        for level in ("T7", "T8"):
            bench.paint("Bone", bench.region(level, **PAST_RIB))
            states.append(bench.labels())
        bench.rename("T7", "T8")
        for step, state in ((bench.undo, 1), (bench.undo, 0), (bench.redo, 1), (bench.redo, 2)):
            step()
            assert np.array_equal(bench.labels(), states[state])
            assert bench.plainNames("T7", "Left rib 7") == ["T8", "Left rib 8"]

    def test_the_editors_undo_goes_past_a_review_that_a_rename_has_spoilt(self, bench):
        from BoneMaskingLib.Scene.Skeleton import Skeleton

        before = bench.labels()
        bench.paint("Bone", bench.region("T7", **PAST_RIB))
        Skeleton(bench.node, bench.volume).setReviewed(True)
        bench.paint("Bone", bench.region("T8", **PAST_RIB))
        bench.rename("T7", "T8")
        for _ in range(2):
            bench.undo()
            assert not Skeleton(bench.node, bench.volume).checkReviewed()
        assert np.array_equal(bench.labels(), before)

    def test_a_rib_that_the_user_renumbered_counts_on_from_there(self, bench):
        bench.node.GetSegmentation().GetSegment("Left rib 12").SetName("Left rib 13")
        bench.node.GetSegmentation().GetSegment("Left rib 3").SetName("Broken")
        bench.rename("T7", "T6")
        assert bench.plainNames("Left rib 12", "Left rib 3") == ["Left rib 12", "Broken"]

    def test_it_follows_under_a_transform_that_is_hardened(self, bench):
        transform, review = transformNode(turn((20, 0, 30))), bench.review()
        for node in (bench.volume, bench.node, review.points.node):
            node.SetAndObserveTransformNodeID(transform.GetID())
        review.edit(lambda draft: draft.renamed("T7", "T8"))
        assert bench.plainNames("T7") == ["T8"]
        for node in (bench.volume, bench.node, review.points.node):
            node.HardenTransform()
        bench.user.settle()
        review.edit(lambda draft: draft.renamed("T8", "T6"))
        assert bench.plainNames("T7", "Left rib 7") == ["T6", "Left rib 6"] and bench.labels().any()

    @pytest.mark.parametrize("harden", [False, True])
    def test_a_volume_that_is_moved_without_its_mask_shifts_no_name(self, bench, harden):
        review, step = bench.review(), np.eye(4)
        step[:3, 3] = (bench.centres["T8"] - bench.centres["T7"]) * [-1, -1, 1]
        bench.volume.SetAndObserveTransformNodeID(transformNode(step).GetID())
        if harden:
            bench.volume.HardenTransform()
        review.takeNodeEdits()
        assert bench.plainNames("T7", "Left rib 7") == ["T7", "Left rib 7"]
        review.edit(lambda draft: draft.renamed("T7", "T6"))
        assert bench.plainNames("T7", "Left rib 7") == ["T6", "Left rib 6"]

    @pytest.mark.parametrize("labelAgain", [False, True])
    def test_a_correction_outlasts_its_point_list(self, bench, sample_labelling, labelAgain):
        from VertebraLabelerLib.PointList import PointList

        bench.paint("Bone", bench.region("T7", **PAST_RIB))
        bench.rename("T7", "T8")
        slicer.mrmlScene.RemoveNode(PointList.of(bench.volume).node)
        if labelAgain:
            PointList.create(bench.volume).show(Draft.start(sample_labelling.evidence))
        bench.undo()
        assert bench.plainNames("T7", "Left rib 7") == ["T8", "Left rib 8"]
        if labelAgain:
            bench.rename("T7", "T6")
            assert bench.plainNames("T7") == ["T6"]

    def test_doubt_follows_new_evidence_for_the_same_points(self, bench):
        from VertebraLabelerLib.PointList import PointList

        points = PointList.of(bench.volume)
        draft = points.load()
        flat = {key: np.full_like(getattr(draft.evidence, key), 0.1) for key in ("levels", "roles")}
        vague = replace(draft.evidence, **flat)
        assert bench.names()["T7"] == "T7"
        points.show(replace(draft, evidence=vague))
        assert bench.names()["T7"] == "T7?"

    def test_the_parts_follow_after_bone_is_deleted(self, bench):
        bench.node.RemoveSegment("Bone")
        bench.user.settle()
        bench.rename("T7", "T8")
        assert bench.plainNames("T7") == ["T8"]

    def test_each_mask_follows_its_own_volume_alone(self, bench, sample, sample_labelling):
        from BoneMaskingLib.Scene.NewSegmentation import newSegmentation

        volume, first = bench.volume, bench.node
        second = newSegmentation(volume, bench.made)
        volume.SetName("First")
        other = Bench(bench.user, sample, sample_labelling).node
        bench.volume.SetName("Other")
        volume.SetName("Chest")
        bench.rename("T7", "T8")
        names = [n.GetSegmentation().GetSegment("T7").GetName() for n in (first, second, other)]
        assert names == ["T8", "T8", "T7"]

    @pytest.mark.parametrize("source", ["panel", "command"])
    def test_a_file_follows_once_it_is_selected_with_its_volume(
        self, user, sample, sample_labelling, tmp_path, source
    ):
        bench, path = Bench(user, sample, sample_labelling), tmp_path / "a.seg.nrrd"
        if source == "panel":
            bench.export(path)
        else:  # Slicer turns a left-handed scan's slices round as it loads them.
            labels, flip = bench.made.labels, np.diag([-1.0, 1, 1, 1])
            flip[0, 3] = labels.shape[0] - 1
            flipped = Volume(labels.voxels[::-1], labels.affine @ flip)
            write_mask(path, replace(bench.made, labels=flipped))
        slicer.mrmlScene.RemoveNode(bench.node)
        slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path), False)
        user.widget("editor").setSegmentationNode(bench.node)
        user.settle()
        bench.rename("T7", "T8")
        assert bench.plainNames("T7", "Left rib 7") == ["T8", "Left rib 8"]

    def test_a_file_that_the_user_has_moved_stays_where_it_is(self, bench):
        from BoneMaskingLib.Scene.OwnVolume import tieToVolume
        from BoneMaskingLib.Scene.Segments import VOLUME_ROLE

        transform = transformNode(turn((0, 0, 30)))
        bench.node.SetNodeReferenceID(VOLUME_ROLE, None)
        bench.node.SetAndObserveTransformNodeID(transform.GetID())
        tieToVolume(bench.node, bench.volume)
        assert bench.node.GetParentTransformNode() is transform


class TestSaving:
    def test_an_exported_segmentation_opens_with_every_segment_and_tag(self, bench, tmp_path):
        from BoneMaskingLib.Scene.Segments import tagOf

        segmentation = bench.node.GetSegmentation()
        segmentation.AddEmptySegment("Lesion", "Läsion\n\n1")
        bench.paint("Lesion", bench.region("T7"))
        segmentation.GetSegment("T7").SetTag("Note", "mine")
        names, lesion, rib = bench.names(), bench.voxels("Lesion"), bench.voxels("Left rib 7")
        bench.export(tmp_path / "a.seg.nrrd")
        logic = slicer.modules.segmentations.logic()
        opened = logic.LoadSegmentationFromFile(str(tmp_path / "a.seg.nrrd"), False)
        assert bench.node is opened and bench.names() == names
        assert np.array_equal(bench.voxels("Lesion"), lesion) and bench.labels().any()
        assert np.array_equal(bench.voxels("Left rib 7"), rib)
        assert tagOf(opened.GetSegmentation().GetSegment("T7"), "Note") == "mine"

    def test_exports_after_a_rename_have_the_new_names_and_numbers(self, bench, tmp_path):
        from BoneMasking import BoneMaskingLogic

        bench.paint("T7", bench.region("T7", **IN_RIB))  # Slicer moves it to a layer of its own.
        BoneMaskingLogic().exportSurfaces(bench.node, bench.volume, tmp_path)
        bench.rename("T7", "T8")
        BoneMaskingLogic().exportSurfaces(bench.node, bench.volume, tmp_path)
        for name in ("a.nii", "a.seg.nrrd", "a.csv"):
            bench.export(tmp_path / name)
        labels = read_volume(tmp_path / "a.nii").voxels
        assert np.array_equal(labels == 58, bench.voxels("Left rib 7"))
        assert np.array_equal(labels == 15, bench.voxels("T7"))
        layers = sitk.ReadImage(tmp_path / "a.seg.nrrd")
        assert np.array_equal(sitk.GetArrayFromImage(layers)[..., 0], labels)
        assert np.array_equal(sitk.GetArrayFromImage(layers)[..., 1], labels > 0)
        (field,) = (
            key
            for key in layers.GetMetaDataKeys()
            if key.endswith("_ID") and layers.GetMetaData(key) == "Left rib 8"
        )
        assert layers.GetMetaData(field.replace("ID", "LabelValue")) == "58"
        with (tmp_path / "a.csv").open() as file:
            rows = {row["bone"]: row for row in csv.DictReader(file)}
        assert float(rows["Left rib 8"]["mean_hu"]) == pytest.approx(
            bench.scan.voxels[labels == 58].mean(), abs=0.06
        )
        surfaces = {path.stem.removesuffix("_doubtful") for path in tmp_path.glob("*.stl")}
        assert surfaces == {name.replace(" ", "_") for name in rows}

    @pytest.mark.parametrize("bones", [True, False])
    def test_the_commands_file_gets_a_whole_bone_in_the_panel(
        self, user, sample, sample_labelling, tmp_path, bones
    ):
        bench = Bench(user, sample, sample_labelling, bones)
        write_mask(tmp_path / "in.seg.nrrd", bench.made)
        slicer.mrmlScene.RemoveNode(bench.node)
        slicer.modules.segmentations.logic().LoadSegmentationFromFile(
            str(tmp_path / "in.seg.nrrd"), False
        )
        bench.export(tmp_path / "a.nii")
        assert np.array_equal(read_volume(tmp_path / "a.nii").voxels, bench.made.labels.voxels)
        user.widget("editor").setSegmentationNode(bench.node)
        user.settle()
        assert np.array_equal(bench.voxels("Bone"), bench.made.labels.voxels > 0)
        bench.openEditor()
        bench.paint("Bone", bench.region("T7"), erase=True)
        assert not bench.voxels("T7")[bench.region("T7")].any()
        bench.rename("T7", "T8")
        assert bench.plainNames("T7") == ["T8"]

    def test_a_training_case_has_the_reviewed_names_and_no_doubtful_one(
        self, user, sample, sample_labelling, chooseFile, tmp_path
    ):
        bench = Bench(user, sample, sample_labelling)
        user.widget("editor").setSegmentationNode(bench.node)
        user.settle()
        user.click("reviewed")
        bench.rename("T7", "T6")
        user.settle()
        assert not user.widget("reviewed").isChecked()
        segmentation = bench.node.GetSegmentation()
        for key, name in (
            ("T7", "T6"),
            ("T8", "T7?"),
            ("Left rib 7", "Left rib 6"),
            ("Right rib 8", "Right rib 7?"),
        ):
            segmentation.GetSegment(key).SetName(name)
        user.click("reviewed")
        chooseFile(tmp_path)
        user.click("saveCase")
        user.waitForJob()
        (case,) = (tmp_path / "scans").iterdir()
        named, vertebrae, bone = (
            read_volume(case / f"{name}.nii.gz").voxels
            for name in ("named_bones", "vertebrae", "bone")
        )
        expected = {
            "T7": 13,
            "T8": 30,
            "Left rib 7": 56,
            "Right rib 8": 70,
            "Left rib 1": 50,
            "Sternum": 32,
            "Other bone": 100,
        }
        assert {key: int(*np.unique(named[bench.voxels(key)])) for key in expected} == expected
        assert np.array_equal(vertebrae, np.where(named < 30, named, 0))
        assert np.array_equal(bone, bench.voxels("Bone"))


def test_a_rib_that_was_not_matched_to_its_vertebra_stays_doubtful(bench):
    from BoneMaskingLib.Scene.NewSegmentation import newSegmentation

    segments = [replace(s, sure=s.sure and s.name != "Left rib 8") for s in bench.made.segments]
    newSegmentation(bench.volume, replace(bench.made, segments=tuple(segments)))
    bench.user.settle()
    bench.rename("T8", "T9")
    assert {"Left rib 9?", "Right rib 9", "T9"} <= set(bench.names().values())
