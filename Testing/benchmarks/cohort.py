"""Runs 200 scans, ten of them broken, through a kill and a resume, and watches the memory.

Usage, on Linux: PYTHONPATH=Testing python -m benchmarks.cohort CORPUS FOLDER [label|mask]
"""

import csv
import itertools
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


def run(command, output, stop_after=None):
    """The exit status, and the resident gigabytes as each scan was finished."""
    memory = {}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            done = len(list(output.glob("[!.]*/record.json")))
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            memory[done] = max(memory.get(done, 0), pages * 4096 / 1e9)
            if stop_after and done >= stop_after:
                process.kill()
            time.sleep(0.1)
    return process.returncode, list(memory.values())


def main(corpus, folder, name):
    scans, output = folder / "scans", folder / name
    sources = itertools.cycle(sorted(corpus.glob("scans/*/ct.nii.gz")))
    for number, source in zip(range(200), sources, strict=False):
        (scans / f"{number:03}").mkdir(parents=True, exist_ok=True)
        content = source.read_bytes()
        (scans / f"{number:03}" / "ct.nii.gz").write_bytes(
            content if number % 20 else content[: number * 50]
        )
    package = {"label": "vertebra_labeler", "mask": "bone_masking"}[name]
    command, start = [sys.executable, "-m", package, name, scans, "-o", output], time.perf_counter()
    run(command, output, stop_after=40)
    before = {path: path.stat().st_mtime_ns for path in output.glob("[!.]*/*")}
    status, memory = run(command, output)
    print(f"{time.perf_counter() - start:.0f} s in all, exit status {status}")
    rows = list(csv.DictReader((output / "summary.csv").read_text().splitlines()))
    print({state: sum(row["status"] == state for row in rows) for state in ("done", "failed")})
    print("Folders:", len(list(output.glob("*/record.json"))))
    print(
        "Files written twice:", sum(path.stat().st_mtime_ns != was for path, was in before.items())
    )
    print(
        "Most GB in each fifth of the resumed run:",
        [round(max(part), 2) for part in np.array_split(memory, 5)],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] if len(sys.argv) > 3 else "label")
