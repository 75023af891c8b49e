"""The compact form of a corpus that training reads: one .npz file."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from vertebra_labeler.shared.base.archives import reading_archive, write_archive
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.fitting.cache import stored_volume, volume_arrays

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Example:
    """One case, with its volumes in the 8-bit code of `encoded`."""

    case: Case
    centres: Centres
    overview: Volume  # The whole scan, for the localiser.
    spine: Volume | None  # The spine's surroundings, for the Btrfly.

    @property
    def points(self) -> Array:
        return np.array(list(self.centres.values())).reshape(-1, 3)


def write_cache(path: Path, examples: Iterable[Example], packed: bool = True) -> None:
    index, arrays = [], dict[str, Array]()
    for number, example in enumerate(examples):
        centres = {level: point.tolist() for level, point in example.centres.items()}
        index.append({"case": asdict(example.case), "centres": centres})
        for part, volume in (("overview", example.overview), ("spine", example.spine)):
            if volume is not None:
                arrays |= volume_arrays(f"{number}.{part}", volume)
    write_archive(path, {"format": FORMAT_VERSION, "examples": index}, arrays, packed)


def read_cache(path: Path) -> list[Example]:
    complaint = f"{path} is neither a corpus folder nor a whole cache file"
    with reading_archive(path, FORMAT_VERSION, complaint) as (index, arrays):
        return [
            Example(
                Case(**entry["case"]),
                {level: np.array(point) for level, point in entry["centres"].items()},
                stored_volume(arrays, f"{number}.overview"),
                stored_volume(arrays, f"{number}.spine") if entry["centres"] else None,
            )
            for number, entry in enumerate(index["examples"])
        ]
