import csv

import numpy as np
import pytest

from bone_masking.bone_mask import BoneMask, Segment
from bone_masking.mask_files import write_mask
from bone_masking.measuring import measure_bones
from samples import stored_as
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import Scan
from vertebra_labeler.shared.base.volume import Volume

SEGMENTS = Segment.other_bone(), Segment.bone("femur", "Left"), Segment.rib("Right", 3, sure=False)


@pytest.fixture
def scan():
    voxels = np.full((20, 30, 40), 40, np.float32)
    voxels[8:12, 10:15, 10:20], voxels[:4, 20:22, 20:25] = 500, -20
    return Volume(voxels, Volume.axial(voxels, 1, (5, 6, 7)).affine * [2.5, 2, 1, 1])


@pytest.fixture
def mask(scan):
    labels = np.select([scan.voxels == 500, scan.voxels == -20], [41, 73]).astype(np.uint8)
    return BoneMask(scan.with_voxels(labels), SEGMENTS, "abc")


@pytest.mark.parametrize("axes", ["LPS", "RAI", "PIR"])
def test_the_table_has_a_row_for_each_bone_in_any_axis_order(scan, mask, tmp_path, axes):
    write_mask(tmp_path / "bones.CSV", mask, Scan(stored_as(scan, axes)))
    with (tmp_path / "bones.CSV").open() as file:
        assert [row[:6] for row in csv.reader(file)] == [
            ["bone", "label", "sure", "millilitres", "mean_hu", "cut_by_edge"],
            ["Left femur", "41", "yes", "1.0", "500.0", "no"],
            ["Right rib 3", "73", "no", "0.2", "-20.0", "yes"],
        ]


@pytest.mark.parametrize("padding", [np.s_[12:], np.s_[:, :10, :12]])
@pytest.mark.parametrize("value", [-1000, -3024, np.nan])
def test_padding_is_an_edge_too(scan, mask, padding, value):
    scan.voxels[padding] = value
    assert measure_bones(mask, scan)[0].cut_by_edge


def test_a_lung_is_no_edge(scan, mask):
    scan.voxels[5:15, 3:10, 5:25] = -1000
    assert not measure_bones(mask, scan)[0].cut_by_edge


def test_another_scan_is_refused(scan, mask):
    with pytest.raises(UserError, match="not on this scan's grid"):
        measure_bones(mask, Volume.axial(scan.voxels, 1, (0, 0, 0)))
