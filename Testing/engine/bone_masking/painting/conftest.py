from types import SimpleNamespace

import numpy as np
import pytest

from bone_masking.masker import Masker
from bone_masking.painting.making import canvas_of
from bone_masking.painting.things import Things
from bone_masking.stages import DEFAULT_STAGES
from bone_masking.supervoxels.refinement import Refiner
from bone_masking.training.seeded_errors import SURE_LOGIT, Seeder


@pytest.fixture(scope="session")
def masked(block):
    masker = Masker(device="cpu")
    mask = masker.mask(block).labels.voxels > 0
    decided = masker.take_decided()
    canvas = canvas_of(block, decided, masker.digest)
    return SimpleNamespace(masker=masker, decided=decided, mask=mask, canvas=canvas)


@pytest.fixture(scope="session")
def mistaken(masked, block):
    """The things of a network that was sure of six errors, and each error's supervoxels."""
    parsed, (_, chosen) = masked.decided
    seeder = Seeder(parsed, chosen, np.random.default_rng(0))
    in_aorta = parsed.channels.scan.voxels > 200
    errors = seeder.false(3, in_aorta) + seeder.missed(3)
    seeded = seeder.parsed_with((error, SURE_LOGIT) for error in errors)
    decision = masked.masker.decide(seeded, DEFAULT_STAGES, {})
    canvas = canvas_of(block, (seeded, decision), "model")
    mask = Refiner(block, seeded.channels, seeded.supervoxels.labels).mask(decision[1])
    selections = {True: [], False: []}
    for error in errors:
        index = np.argwhere(error.voxels) + [part.start for part in error.box]
        index = np.rint(canvas.channels.scan.to_index(seeded.channels.scan.to_lps(index)))
        inside = np.bincount(canvas.labels[tuple(index.astype(int).T)], minlength=canvas.count)
        wrong = (inside > canvas.measures.sizes / 2) & (canvas.automatic != error.missed)
        selections[error.missed].append(wrong)
    things = Things.of(canvas, canvas.automatic)
    return SimpleNamespace(
        things=things,
        seeded=(seeded, decision),
        mask=mask,
        missed=selections[True],
        false=selections[False],
    )
