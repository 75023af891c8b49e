"""Times the label command beside the baseline, as whole processes, and the loaded model alone.

Usage, on Linux: PYTHONPATH=Testing python -m benchmarks.command [CORPUS]
"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from dicom_writer import write_series
from samples import SAMPLE, on_grid
from vertebra_labeler.image_files import write_image_file
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.reading import read_scan

# Peak memory survives exec, so a small launcher stands between this large process and the job.
_LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def whole_process(*arguments, repeats):
    """Median seconds, peak gigabytes, and the first words printed."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-c", _LAUNCHER, sys.executable, *arguments], text=True
        )
        seconds.append(time.perf_counter() - start)
    return (
        statistics.median(seconds),
        int(output.split()[-1]) * 1024 / 1e9,
        output.split("\n")[0].split(".")[0],
    )


def measure(name, path, with_baseline):
    output = path.parent / "out.mrk.json"
    seconds, memory, said = whole_process(
        "-m",
        "vertebra_labeler",
        "label",
        path,
        "-o",
        output,
        "--overwrite",
        "--device",
        "cpu",
        repeats=5,
    )
    print(f"{name}\n  label: {seconds:.2f} s, {memory:.2f} GB ({said})")
    if with_baseline:
        slow, memory, said = whole_process(Path(__file__).with_name("baseline.py"), path, repeats=1)
        print(f"  baseline: {slow:.1f} s, {memory:.2f} GB ({said}), ratio {slow / seconds:.1f}")
    scan = read_scan(path)
    print(
        f"  reading alone: {min(timeit.repeat(lambda: read_scan(path), number=1, repeat=3)):.2f} s"
    )
    for reduced in (True, False):
        labeller = Labeller(device="cpu", reduced_precision=reduced)
        loaded = min(timeit.repeat(lambda model=labeller: model.label(scan), number=1, repeat=4))
        print(
            f"  loaded model, {'default precision' if reduced else 'float32'}: {loaded:.2f} s",
            flush=True,
        )


def main(corpus):
    sample = read_scan(SAMPLE)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if corpus:
            scan = on_grid(
                read_scan(corpus / "scans/ACRIN-NSCLC-FDG-PET-042/ct.nii.gz"), (135, 512, 512)
            )
            measure(
                "Benchmark scan, 512x512x135 DICOM", write_series(folder / "benchmark", scan), True
            )
        measure(
            "Sample, 512x512x133 DICOM",
            write_series(folder / "sample", on_grid(sample, (133, 512, 512))),
            True,
        )
        if corpus:
            body = on_grid(read_scan(corpus / "scans/TCGA-DE-A4MA/ct.nii.gz"), (1500, 512, 512))
            write_image_file(folder / "body.nii", body)
            measure("Neck to pelvis, 512x512x1500 NIfTI", folder / "body.nii", False)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
