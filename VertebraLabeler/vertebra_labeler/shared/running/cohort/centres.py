"""Finding each scan's own centres: in its row of a list, or among a labelling cohort's results."""

from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import CENTRE_ENDINGS, CENTRES_STEM

from .cache import CohortCache
from .fingerprints import digest_of
from .items import Item
from .job import CentresFile
from .plan import stored_records
from .records import Record


@dataclass(frozen=True)
class CohortCentres:
    """The folder of a labelling cohort, if there is one, and its finished scans."""

    folder: Path | None = None
    records: tuple[Record, ...] = ()

    @classmethod
    def in_folder(cls, folder: Path | None) -> "CohortCentres":
        if folder is None:
            return cls()
        stored = stored_records(folder, CohortCache(folder)) if folder.is_dir() else []
        if not (records := tuple(each for each in stored if each.command == CENTRES_STEM)):
            raise UserError(
                f"for a cohort, --centres takes a folder that `vertebra-labeler label` wrote, and "
                f"{folder} is none: or else give each scan's file in a list's centres column"
            )
        return cls(folder, records)

    def of(self, item: Item) -> CentresFile | None:
        """The scan's file. None if it is to be labelled automatically."""
        path = item.centres
        if path is None and self.folder:
            record = self._record_of(item)
            path = _latest_file(self.folder / record.folder, record)
        if path and not path.is_file():
            raise UserError(f"its centres, {path.name}, are not there")
        return CentresFile(path, digest_of(path)) if path else None

    def _record_of(self, item: Item) -> Record:
        """The result that was made from this scan, wherever the scan lay then."""
        place = item.place
        here = [each for each in self.records if each.place == place]
        # A result in format 1 has only its place to go by.
        if here and (not here[0].content or here[0].stamp == item.stamp()):
            return here[0]
        content = item.content()
        copies = [each for each in self.records if each.content == content]
        named = [each for each in copies if each.scan == item.name]
        found = [each for each in copies if each in here] or named or copies
        if not found:
            raise UserError("the folder of centres has none for this scan: label it into there")
        if len(found) > 1:
            raise UserError("several copies of this scan were labelled: name its centres in a list")
        return found[0]


def _latest_file(folder: Path, record: Record) -> Path:
    """Of a result in several formats, the file that was corrected, or was corrected last."""
    paths = [folder / (CENTRES_STEM + ending) for ending in CENTRE_ENDINGS]
    present = [path for path in paths if path.is_file()]
    corrected = [path for path in present if digest_of(path) != record.files.get(path.name)]
    if corrected:
        return max(corrected, key=lambda path: path.stat().st_mtime_ns)
    return (present or paths)[0]
