"""Times both commands beside the baseline, as whole processes, and the loaded models alone.

Usage, on Linux: PYTHONPATH=Testing python -m benchmarks.command [CORPUS]
"""

import sys
import tempfile
import timeit
from pathlib import Path

from benchmarks.processes import whole_process
from bone_masking.masker import Masker
from dicom_writer import write_series
from samples import SAMPLE, on_grid
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.reading import read_scan
from vertebra_labeler.reading.image_files import write_image_file

COMMANDS = {
    "label": ("vertebra_labeler", "label", "out.mrk.json"),
    "measure": ("vertebra_labeler", "measure", "out.csv"),
    "measure, the page": ("vertebra_labeler", "measure", "out.pdf"),
    "mask": ("bone_masking", "mask", "out.seg.nrrd"),
    "mask --vertebrae": ("bone_masking", "mask", "out.seg.nrrd", "--vertebrae"),
    "mask --bones": ("bone_masking", "mask", "out.seg.nrrd", "--bones"),
}


def least_seconds(action):
    return min(timeit.repeat(action, number=1, repeat=2))


def measure(name, path, with_baseline=False):
    print(name)
    slow = None
    if with_baseline:
        slow, memory, said = whole_process(Path(__file__).with_name("baseline.py"), path, repeats=1)
        print(f"  baseline: {slow:.1f} s, {memory:.2f} GB ({said})")
    for title, (package, command, output, *options) in COMMANDS.items():
        arguments = command, path, "-o", path.parent / output, "--overwrite", "--device", "cpu"
        seconds, memory, said = whole_process("-m", package, *arguments, *options, repeats=3)
        ratio = f", ratio {slow / seconds:.1f}" if slow else ""
        print(f"  {title}: {seconds:.2f} s, {memory:.2f} GB{ratio} ({said[:40]})")
    scan = read_scan(path)
    print(f"  reading alone: {least_seconds(lambda: read_scan(path)):.2f} s")
    for reduced in (True, False):
        labeller, masker = (kind(None, "cpu", reduced) for kind in (Labeller, Masker))
        label = least_seconds(lambda model=labeller: model.label(scan))
        mask = least_seconds(lambda model=masker: model.mask(scan))
        precision = "default precision" if reduced else "float32"
        print(f"  loaded, {precision}: label {label:.2f} s, mask {mask:.2f} s", flush=True)


def main(corpus):
    with tempfile.TemporaryDirectory() as name:
        folder, sample = Path(name), read_scan(SAMPLE)

        def resized(case, shape):
            return on_grid(read_scan(corpus / "scans" / case / "ct.nii.gz"), shape)

        def nifti(volume):
            write_image_file(folder / "scan.nii", volume)
            return folder / "scan.nii"

        if corpus:
            series = write_series(folder / "a", resized("ACRIN-NSCLC-FDG-PET-042", (135, 512, 512)))
            measure("Benchmark scan, 512x512x135 DICOM", series, True)
        series = write_series(folder / "b", on_grid(sample, (133, 512, 512)))
        measure("Sample, 512x512x133 DICOM", series, True)
        if corpus:
            measure("Crop, 51x95x221 NIfTI", nifti(read_scan(corpus / "scans/verse008/ct.nii.gz")))
            series = write_series(folder / "c", resized("R01-001", (300, 512, 512)))
            measure("Chest, 512x512x300 DICOM", series)
            measure(
                "Neck to pelvis, 512x512x1500 NIfTI",
                nifti(resized("TCGA-DE-A4MA", (1500, 512, 512))),
            )
            measure(
                "The chest at ten times the voxels, 1024x1024x750 NIfTI",
                nifti(resized("R01-001", (750, 1024, 1024))),
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
