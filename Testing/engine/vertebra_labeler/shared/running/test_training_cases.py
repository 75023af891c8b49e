import hashlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bone_masking import jobs as bone_jobs
from vertebra_labeler import jobs as labeller_jobs
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import read_volume
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.running.training_cases import StagedCase

MARKED = (3, 5, 7)  # The one voxel of bone, which also has the centre.
BONE_HU = 900


def made_scan(degrees=(0, 0, 0), shift=(0, 0, 0), spacing=4.0):
    voxels = np.random.default_rng(0).integers(-150, 100, (10, 12, 12)).astype(np.int16)
    voxels[MARKED] = BONE_HU
    move = np.eye(4)
    move[:3] = np.c_[Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), shift]
    return Volume(voxels, move @ Volume.axial(voxels, spacing, (0, 0, 0)).affine)


def staged(kind, scan, corpus):
    folder = Path(tempfile.mkdtemp(dir=corpus.parent))
    np.save(folder / "voxels.npy", scan.voxels)
    arguments = print, str(folder / "voxels.npy"), scan.affine.tolist()
    if kind == "centres":
        centres = {"L1": scan.to_lps(MARKED).tolist()}
        fields = labeller_jobs.stage_training_case(*arguments, centres, str(corpus))
    else:
        np.save(folder / "bone.npy", (scan.voxels == BONE_HU).view(np.uint8))
        fields = bone_jobs.stage_training_case(
            *arguments, str(folder / "bone.npy"), False, str(corpus)
        )
    return StagedCase(*map(Path, fields))


@given(
    kinds=st.permutations(["centres", "bone"]),
    degrees=st.tuples(*[st.sampled_from([0, 10, 80, 180])] * 3),
    shift=st.tuples(*[st.integers(-50, 50)] * 3),
    spacing=st.sampled_from([4.0, 4.5]),
)
def test_a_cases_other_labels_follow_its_scan_when_it_has_moved(kinds, degrees, shift, spacing):
    moved = made_scan(degrees, shift, spacing)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus"
        staged(kinds[0], made_scan(), corpus).commit()
        staged(kinds[1], moved, corpus).commit()
        (case,) = (corpus / "scans").iterdir()
        scan, bone = read_volume(case / "ct.nii.gz"), read_volume(case / "bone.nii.gz")
        places = [
            scan.to_lps(np.argwhere(scan.voxels == BONE_HU)[0]),
            bone.to_lps(np.argwhere(bone.voxels)[0]),
            read_centres(case / "centres.mrk.json")["L1"],
        ]
    np.testing.assert_allclose(places, [moved.to_lps(MARKED)] * 3, atol=0.01)


def tilted(scan):
    shear = np.eye(4)
    shear[1, 0] = 1 / 3
    return Volume(scan.voxels, scan.affine @ shear)


@given(kinds=st.permutations(["centres", "bone"]), shift=st.tuples(*[st.floats(-200, 200)] * 3))
def test_a_tilted_cases_other_labels_follow_it(kinds, shift):
    moved = tilted(made_scan(shift=shift, spacing=3.7))
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus"
        staged(kinds[0], tilted(made_scan(spacing=3.7)), corpus).commit()
        staged(kinds[1], moved, corpus).commit()
        (case,) = (corpus / "scans").iterdir()
        bone = read_volume(case / "bone.nii.gz")
        places = [
            *bone.to_lps(np.argwhere(bone.voxels)),
            read_centres(case / "centres.mrk.json")["L1"],
        ]
    np.testing.assert_allclose(places, [moved.to_lps(MARKED)] * 2, atol=0.01)


def test_a_tilted_case_that_was_turned_is_refused(tmp_path):
    staged("centres", tilted(made_scan()), tmp_path / "corpus").commit()
    with pytest.raises(UserError, match="undo the volume's transform"):
        staged("bone", tilted(made_scan(degrees=(10, 0, 0))), tmp_path / "corpus")


def test_a_case_that_the_first_release_named_is_added_to(tmp_path):
    scan, corpus = made_scan(), tmp_path / "corpus"
    case = staged("bone", scan, corpus)
    case.commit()
    name = f"case-{hashlib.sha256(scan.voxels.tobytes()).hexdigest()[:12]}"
    earlier = case.destination.rename(corpus / "scans" / name)
    assert staged("centres", made_scan(shift=(0, 0, 30)), corpus).destination == earlier


def test_another_scan_is_another_case(tmp_path):
    other = made_scan()
    other.voxels[0, 0, 0] += 1
    cases = [staged("bone", scan, tmp_path / "corpus") for scan in (made_scan(), other)]
    assert cases[0].destination != cases[1].destination


def test_a_full_disk_leaves_no_hidden_scan(tmp_path, monkeypatch):
    def copy_part(_source, destination):
        destination.write_bytes(b"part")
        raise OSError("No space left on device")

    case = staged("bone", made_scan(), tmp_path / "corpus")
    monkeypatch.setattr(shutil, "copyfile", copy_part)
    with pytest.raises(OSError, match="No space"):
        case.commit()
    assert not list((tmp_path / "corpus" / "scans").iterdir())


def test_names_that_were_saved_before_do_not_outlast_their_correction(tmp_path):
    def save(label, all_named):
        folder, scan = Path(tempfile.mkdtemp(dir=tmp_path)), made_scan()
        np.save(folder / "voxels.npy", scan.voxels)
        np.save(folder / "labels.npy", (scan.voxels == BONE_HU) * np.uint8(label))
        arguments = str(folder / "voxels.npy"), scan.affine.tolist(), str(folder / "labels.npy")
        fields = bone_jobs.stage_training_case(print, *arguments, all_named, str(tmp_path / "data"))
        StagedCase(*map(Path, fields)).commit()
        return {path.name.split(".")[0] for path in Path(fields[1]).iterdir()} - {"ct", "bone"}

    assert save(20, all_named=True) == save(100, all_named=False) == {"vertebrae", "named_bones"}
    assert save(21, all_named=False) == {"vertebrae"}
    assert save(30, all_named=True) == {"named_bones"}
