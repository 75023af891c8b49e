import numpy as np
import pytest
from pydicom.uid import JPEGLSLossless

from dicom_writer import edit_slices, write_multiframe, write_series
from samples import assert_same
from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading import read_scan


@pytest.mark.parametrize("stated", [0, -2.5, 20, None])
def test_spacing_between_slices_is_not_geometry(small, tmp_path, stated):
    assert_same(read_scan(write_series(tmp_path, small, SpacingBetweenSlices=stated)), small)


def test_compressed_slices_with_no_spacing_between_them_read(small, tmp_path):
    write_series(tmp_path, small, SpacingBetweenSlices=0)
    edit_slices(tmp_path, lambda image: image.compress(JPEGLSLossless))
    assert_same(read_scan(tmp_path), small)


def test_frames_with_no_spacing_between_them_read(small, tmp_path):
    def no_spacing(image):
        image.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = 0

    write_multiframe(tmp_path / "frames", small, range(20))
    assert_same(read_scan(edit_slices(tmp_path, no_spacing)), small)


@pytest.mark.parametrize(
    ("stored", "declared", "tags"),
    [
        (63536, [("US", 63536)], {}),
        (63536, [("SS", -2000)], {}),
        (32767, [("SS", 32767)], {"PixelRepresentation": 1}),
        (4095, [("US", 4095)], {"BitsStored": 12, "HighBit": 11}),
        (5050, [("US", 5000), ("US", 5100)], {}),
    ],
    ids=["unsigned", "declared as signed", "signed", "12 bits", "range"],
)
def test_declared_padding_is_air(small, tmp_path, stored, declared, tags):
    def pad(image):
        pixels = image.pixel_array.copy()
        pixels[:15, :15] = stored
        image.PixelData = pixels.tobytes()
        for tag, (kind, value) in enumerate(declared, 0x00280120):
            image.add_new(tag, kind, value)

    expected = small.voxels.copy()
    expected[:, :15, :15] = -1000
    read = read_scan(edit_slices(write_series(tmp_path, small, **tags), pad))
    assert_same(read, small.with_voxels(expected))


def test_padding_at_a_value_of_tissue_makes_no_holes_in_the_body(small, tmp_path):
    voxels = small.voxels.copy()
    voxels[:, 49:52, 39:42] = 100
    voxels[:, 50, 40] = 0
    write_series(tmp_path, small.with_voxels(voxels))
    edit_slices(tmp_path, lambda image: image.add_new("PixelPaddingValue", "US", 1024))
    np.testing.assert_array_equal(read_scan(tmp_path).voxels[:, 50, 40], 0)


def test_monochrome1_is_named(small, tmp_path):
    with pytest.raises(ScanError, match=r"is MONOCHROME1.*export it as MONOCHROME2"):
        read_scan(write_series(tmp_path, small, PhotometricInterpretation="MONOCHROME1"))
