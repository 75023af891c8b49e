"""Timing a whole process, with its peak memory."""

import statistics
import subprocess
import sys
import time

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
        output.split("\n")[0],
    )
