"""Another tool's answers, read from a folder with a file for each case."""

from pathlib import Path

from vertebra_labeler.constraints import as_position
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.errors import UserError
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.reading import open_scan
from vertebra_labeler.shared.base.centre_files import ENDINGS, read_landmarks

_SUFFIXES = ("", "_ctd", "_seg-subreg_ctd", "_seg-vb_ctd", "_iso-ctd")


def read_prediction(folder: Path, source: Source) -> Labelling:
    """The centres in the folder's file for this case. All are sure, as no doubt is given."""
    assert source.scan
    names = {
        f"{source.case.name}{suffix}{ending}".lower() for suffix in _SUFFIXES for ending in ENDINGS
    }
    paths = [path for path in folder.rglob("*") if path.name.lower() in names]
    if len(paths) != 1:
        raise UserError(
            f"{folder} has {len(paths)} files for case {source.case.name}: expected one, such as "
            f"{source.case.name}.mrk.json, even if it lists no vertebra"
        )
    centres = read_landmarks(paths[0], open_scan(source.scan).volume)
    return Labelling(
        tuple(Vertebra(level, as_position(p), 1.0, True) for level, p in centres.items())
    )
