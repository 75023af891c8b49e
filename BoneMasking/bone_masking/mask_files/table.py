"""A mask as a table, with a row for each bone."""

from pathlib import Path

from bone_masking.bone_mask import BoneMask
from bone_masking.measuring import measure_bones
from vertebra_labeler.shared.base.tables import write_table
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.version import __version__

_COLUMNS = ("bone", "label", "sure", "millilitres", "mean_hu", "cut_by_edge", "version", "model")


def write_measurements(path: Path, mask: BoneMask, scan: Volume) -> None:
    rows = (
        (
            each.segment.plain_name,
            each.segment.label,
            "yes" if each.segment.sure else "no",
            round(each.millilitres, 3),
            round(each.mean_hu, 1),
            "yes" if each.cut_by_edge else "no",
            __version__,
            mask.model,
        )
        for each in measure_bones(mask, scan)
    )
    write_table(path, _COLUMNS, rows)
