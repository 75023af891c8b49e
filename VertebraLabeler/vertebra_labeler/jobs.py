"""The labeller's jobs for the worker. A scan arrives as an .npy file and its affine."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .labelling import Labelling, Vertebra
from .measuring.bodies import bodies_to_json
from .measuring.sites import Site
from .outputs.markups import write_markups
from .shared.base.corpus_names import CENTRES_FILE
from .shared.base.model_files import kept_loaded
from .shared.base.volume import Volume
from .shared.running.training_cases import stage_case
from .shared.running.worker_jobs import Matrix, Progress, load_scan, take_array


def gather_evidence(
    progress: Progress, voxels: str, affine: Matrix, model: str | None, device: str
) -> str | None:
    """The evidence as JSON, or None for a scan without a spine."""
    progress(0.1)
    scan = load_scan(voxels, affine).reoriented()
    from .labeller import Labeller

    labeller = kept_loaded(Labeller, Path(model) if model else None, device)
    progress(0.6)
    evidence = labeller.gather_evidence(scan)
    return evidence.to_json() if evidence else None


def measure_bodies(
    progress: Progress,
    voxels: str,
    affine: Matrix,
    sites: list[Matrix],
    model: str | None,
    device: str,
) -> str:
    """The body at each site, as JSON. The scan may be cut down to the sites' `surroundings`."""
    progress(0.1)
    scan = Volume(take_array(voxels), np.array(affine))
    from .measurer import Measurer

    measurer = kept_loaded(Measurer, Path(model) if model else None, device)
    progress(0.6)
    return bodies_to_json(measurer.bodies(scan, [Site.of(site) for site in sites]))


def stage_training_case(
    progress: Progress, voxels: str, affine: Matrix, centres: dict[str, list[float]], corpus: str
) -> list[str]:
    """Prepares a case with reviewed centres. Returns the fields of its `StagedCase`."""
    scan = load_scan(voxels, affine)
    progress(0.2)
    case = stage_case(Path(corpus), scan, [CENTRES_FILE], Path(voxels).with_name("case"))
    vertebrae = tuple(Vertebra(level, (x, y, z), 1.0, True) for level, (x, y, z) in centres.items())
    labelling = Labelling(vertebrae, anchors=("review",))
    write_markups(case.files / CENTRES_FILE, labelling, reviewed=True)
    return [str(folder) for folder in case]
