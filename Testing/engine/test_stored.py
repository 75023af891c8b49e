"""Files in format 1, as released versions wrote them. They must never be written again."""

import shutil

import numpy as np
import pytest

from bone_masking.painting.canvas_file import canvas_from_text
from bone_masking.painting.strokes import Strokes
from bone_masking.painting.things import THING_LEVEL, Things
from samples import ROOT
from vertebra_labeler.corrections import Draft
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.training.run import train

STORED = ROOT / "Testing" / "stored"


def test_a_scenes_labels_open_with_their_corrections():
    evidence = Evidence.from_json((STORED / "evidence.json").read_text())
    draft = Draft.from_json((STORED / "draft.json").read_text(), evidence)
    exported = read_centres(STORED / "centres.mrk.json")
    assert (
        draft.is_corrected and list(draft.labelling.centres) == list(exported) and "T8" in exported
    )
    np.testing.assert_allclose(list(draft.labelling.centres.values()), list(exported.values()))


def test_a_run_resumes_from_its_cache_and_checkpoint(tmp_path, capfd):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    train(STORED / "cache.npz", folder, {"localiser": Settings(2, width=1, batch=2)}, device="cpu")
    assert "resuming at step 1" in capfd.readouterr().err and (folder / "localiser.json").exists()


@pytest.fixture
def painted_scan(sample):
    return sample.around([[-20, 40, -200], [25, 80, -170]], 0)


def test_supervoxels_and_strokes_own_the_same_voxels(painted_scan):
    canvas = canvas_from_text((STORED / "canvas.txt").read_text(), painted_scan.voxels)
    strokes = Strokes.from_text((STORED / "strokes.txt").read_text(), canvas)
    assert np.array_equal(canvas.piece(strokes.painted).indices(), np.load(STORED / "painted.npy"))
    assert strokes.scribbles.tolist() == [[1, 2, 3, 1]]
    assert canvas_from_text((STORED / "canvas.txt").read_text(), painted_scan.voxels + 1) is None


def test_stored_supervoxels_group_into_things(painted_scan):
    canvas = canvas_from_text((STORED / "canvas.txt").read_text(), painted_scan.voxels)
    groups = Things.of(canvas, canvas.automatic).groups[THING_LEVEL]
    volumes = np.bincount(groups, canvas.millilitres * canvas.automatic)
    assert volumes.max() > 0.4 * volumes.sum() > 0
