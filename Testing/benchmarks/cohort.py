"""Runs 200 scans, ten of them broken, through a kill, a resume and a move, and watches the memory.

Usage, on Linux: PYTHONPATH=Testing python -m benchmarks.cohort CORPUS FOLDER [label|mask]
"""

import csv
import itertools
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

SCANS = 200
BROKEN_EVERY = 20
KILLED_AFTER = 40
PACKAGES = {"label": "vertebra_labeler", "mask": "bone_masking"}


def write_scans(corpus, folder):
    sources = itertools.cycle(sorted(corpus.glob("scans/*/ct.nii.gz")))
    for number, source in enumerate(itertools.islice(sources, SCANS)):
        content = source.read_bytes()
        if number % BROKEN_EVERY == 0:
            content = content[: number * 50]
        (folder / f"{number:03}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number:03}" / "ct.nii.gz").write_bytes(content)


def run(title, name, scans, output, kill_after=SCANS):
    """Runs a command and prints its time. Returns the resident gigabytes as each scan finished."""
    command = [sys.executable, "-m", PACKAGES[name], name, scans, "-o", output]
    memory = {}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            done = len(list(output.glob("[!.]*/record.json")))
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            memory[done] = max(memory.get(done, 0), pages * resource.getpagesize() / 1e9)
            if done >= kill_after:
                process.kill()
            time.sleep(0.1)
    print(f"{title}: {time.perf_counter() - start:.1f} s, exit status {process.returncode}")
    return list(memory.values())


def write_times(output):
    return {path: path.stat().st_mtime_ns for path in output.glob("[!.]*/*")}


def main(corpus, folder, name):
    scans = folder / "scans"
    output = folder / name
    write_scans(corpus, scans)
    run("Until the kill", name, scans, output, KILLED_AFTER)
    written = write_times(output)
    memory = run("Resumed", name, scans, output)
    written = write_times(output) | written
    run("With nothing left to do", name, scans, output)
    moved = scans.rename(folder / "moved")
    run("After a move", name, moved, output)
    moved.rename(scans)

    rows = csv.DictReader((output / "summary.csv").read_text().splitlines())
    print("Rows:", dict(Counter(row["status"] for row in rows)))
    print("Folders:", len(list(output.glob("*/record.json"))))
    print("Files written twice:", len(write_times(output).items() - written.items()))
    peaks = [round(float(max(part)), 2) for part in np.array_split(memory, 5)]
    print("Most GB in each fifth of the resumed run:", peaks)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] if len(sys.argv) > 3 else "label")
