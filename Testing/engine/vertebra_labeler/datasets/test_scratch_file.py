import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import closing

from vertebra_labeler.datasets.scratch_file import ScratchFile
from vertebra_labeler.labelling import Labelling
from vertebra_labeler.outputs.markups import write_markups
from vertebra_labeler.reading.image_files import write_image_file

KILLED_AT_ITS_FIRST_STEP = """
import os, signal, sys
from vertebra_labeler.cli import main
from vertebra_labeler.shared.fitting.learner import Learner
Learner.learn = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


def test_a_killed_run_leaves_no_image_behind(block, sample_labelling, tmp_path_factory, tmp_path):
    corpus = tmp_path_factory.mktemp("corpus")
    inside = [v for v in sample_labelling.vertebrae if block.depth_of(v.position).min() > 0]
    write_markups(corpus / "scans/a/centres.mrk.json", Labelling(tuple(inside)))
    write_image_file(corpus / "scans/a/ct.nii.gz", block)
    command = [sys.executable, "-c", KILLED_AT_ITS_FIRST_STEP, "train", corpus]
    command += ["-o", tmp_path / "model", "--width", "1", "--device", "cpu"]
    done = subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert done.returncode == -signal.SIGKILL
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["localiser.json"]


def test_a_spawned_process_reads_the_file_without_a_name():
    """That is how macOS and Windows start the processes that draw samples."""
    with closing(ScratchFile()) as scratch:
        scratch["first"] = b"one"
        assert scratch["first"] == b"one"
        scratch["second"] = b"two"
        context = multiprocessing.get_context("spawn")
        check = "import sys; sys.exit(scratch['second'] != b'two')"
        process = context.Process(target=exec, args=(check, {"scratch": scratch}))
        process.start()
        process.join()
    assert process.exitcode == 0
