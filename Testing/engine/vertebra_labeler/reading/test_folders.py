import shutil
import sys

import pytest
import SimpleITK as sitk

from dicom_writer import write_series
from samples import assert_same
from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading import open_scan, read_scan
from vertebra_labeler.reading.itk_images import to_image

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


@needs_links
def test_slices_behind_a_linked_folder_are_read(small, tmp_path):
    write_series(tmp_path / "ct", small, range(16), SeriesInstanceUID="1.2.3")
    write_series(tmp_path / "rest", small, range(16, 20), SeriesInstanceUID="1.2.3")
    (tmp_path / "ct" / "more").symlink_to(tmp_path / "rest")
    assert_same(read_scan(tmp_path / "ct"), small)


@needs_links
@pytest.mark.parametrize("target", [".", ".."])
def test_a_link_that_leads_back_up_is_not_followed(small, tmp_path, target):
    write_series(tmp_path / "another patient", small)
    (write_series(tmp_path / "ct", small) / "up").symlink_to(target)
    assert_same(read_scan(tmp_path / "ct"), small)


@needs_links
def test_a_broken_link_is_counted(small, tmp_path):
    (write_series(tmp_path, small) / "IM20").symlink_to("gone")
    assert (
        "Broken links and closed folders, which may be lost slices: 1" in open_scan(tmp_path).note
    )


@pytest.mark.parametrize("name", ["in/ct.zip", "in"])
def test_a_zip_is_named(small, tmp_path, name):
    shutil.make_archive(str(tmp_path / "in" / "ct"), "zip", write_series(tmp_path / "ct", small))
    with pytest.raises(ScanError, match="is a zip archive: unpack it"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("name", ["ct.hdr", "ct.img", ""])
def test_an_analyze_pair_is_named(small, tmp_path, name):
    sitk.WriteImage(to_image(small), tmp_path / "ct.hdr")
    with pytest.raises(ScanError, match=r"Analyze.*convert"):
        read_scan(tmp_path / name)


def test_a_folder_with_an_image_file_points_to_it(small, tmp_path):
    sitk.WriteImage(to_image(small), tmp_path / "ct.nrrd")
    with pytest.raises(ScanError, match=r"holds ct\.nrrd .* give that file"):
        read_scan(tmp_path)


def test_a_header_without_its_data_file_is_named(small, tmp_path):
    sitk.WriteImage(to_image(small), tmp_path / "ct.mhd")
    (tmp_path / "ct.raw").unlink()
    with pytest.raises(ScanError, match="data file that it names is missing"):
        read_scan(tmp_path / "ct.mhd")
