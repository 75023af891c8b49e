import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bone_masking.bone_mask import BoneMask, Segment
from bone_masking.mask_files import write_mask, write_surfaces
from commands import bone_masking
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Volume


def read_stl(path):
    """Each triangle's normal and corners."""
    content = path.read_bytes()
    records = np.frombuffer(content, [("vectors", "<f4", (4, 3)), ("spare", "<u2")], offset=84)
    assert b"SPACE=LPS" in content[:80] and len(records) == int.from_bytes(content[80:84], "little")
    return records["vectors"][:, 0], records["vectors"][:, 1:].astype(float)


def is_closed(corners):
    """Whether each edge is run along once in each direction."""
    points = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)[1].reshape(-1, 3)
    edges = list(zip(points.ravel(), np.roll(points, -1, 1).ravel(), strict=True))
    return len(set(edges)) == len(edges) and set(edges) == {edge[::-1] for edge in edges}


def volume_and_centre(corners):
    volumes = np.linalg.det(corners - corners[0, 0]) / 6
    return volumes.sum(), volumes @ (corners.sum(1) + corners[0, 0]) / 4 / volumes.sum()


def ball(middle):
    return np.linalg.norm(np.moveaxis(np.indices((20, 22, 24)), 0, -1) - middle, axis=-1) < 8


@given(
    order=st.permutations(range(3)),
    signs=st.sampled_from(list(itertools.product((1, -1), repeat=3))),
    tilt=st.sampled_from([0, 0.3]),
    height=st.sampled_from([10, 2]),  # The scan's edge cuts the lower one.
)
def test_a_surface_is_closed_faces_out_and_lies_on_its_voxels(order, signs, tilt, height):
    affine = np.eye(4)
    affine[:3, :3] = (np.array([[2.5, 0, 0], [tilt, 0.8, 0], [0, 0, 1]]) * signs)[order]
    affine[:3, 3] = 100, -200, 1500
    mask = BoneMask(Volume(ball((height, 11, 9)).view(np.uint8), affine))
    with tempfile.TemporaryDirectory() as folder:
        write_mask(Path(folder) / "a.STL", mask)
        normals, corners = read_stl(Path(folder) / "a.STL")
    volume, centre = volume_and_centre(corners)
    assert is_closed(corners) and volume == pytest.approx(1000 * mask.millilitres, rel=0.02)
    voxels = mask.labels.to_lps(np.argwhere(mask.labels.voxels))
    assert np.allclose(centre, voxels.mean(0), atol=0.2)
    assert (np.sum(normals * (corners.mean(1) - centre), axis=1) > 0).all()


def test_a_ball_is_smooth_and_ragged_bone_is_still_closed(tmp_path):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(20, 20, 20)), 0.7) > 0
    for name, voxels in (("ball", ball(10)), ("noise", noise)):
        write_mask(tmp_path / f"{name}.stl", BoneMask(Volume.axial(voxels.view(np.uint8), 1, -10)))
    assert is_closed(read_stl(tmp_path / "noise.stl")[1])
    normals, corners = read_stl(tmp_path / "ball.stl")
    outward = corners.mean(1) / np.linalg.norm(corners.mean(1), axis=1, keepdims=True)
    # The voxels' own steps would be about three times as far off.
    assert np.degrees(np.arccos(np.sum(normals * outward, axis=1).clip(max=1))).mean() < 7


def test_a_folder_has_a_file_for_each_bone_and_none_under_an_old_name(tmp_path):
    def mask(rib):
        labels = np.where(ball(10), rib.label, 0).astype(np.uint8)
        labels[:, :, :10] = ball(10)[:, :, :10] * 32
        segments = Segment.other_bone(), Segment.bone("sternum"), rib
        return BoneMask(Volume.axial(labels, 1, (-10, 0, 0)), segments)

    (tmp_path / "implant.stl").touch()
    _, rib = write_surfaces(tmp_path, mask(Segment.rib("Left", 7, sure=False)))
    assert rib.name == "Left_rib_7_doubtful.stl" and read_stl(rib)[1][..., 0].min() > -1
    with pytest.raises(UserError, match="exists"):
        write_surfaces(tmp_path, mask(Segment.rib("Left", 8, sure=True)))
    write_surfaces(tmp_path, mask(Segment.rib("Left", 8, sure=True)), overwrite=True)
    assert {path.stem for path in tmp_path.iterdir()} == {"implant", "Left_rib_8", "Sternum"}


def test_a_mask_without_bone_has_no_triangle(tmp_path):
    write_mask(tmp_path / "a.stl", BoneMask(Volume.axial(np.zeros((3, 3, 3), np.uint8), 1, 0)))
    assert not len(read_stl(tmp_path / "a.stl")[1])


def test_without_vtk_the_command_names_the_extra_before_it_reads(monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(sys.modules, "vtkmodules", None)
    assert bone_masking("mask", "missing.nii", "-o", tmp_path / "a.stl") == 1
    assert "needs vtk: install this package with its [surfaces] extra" in capsys.readouterr().err
