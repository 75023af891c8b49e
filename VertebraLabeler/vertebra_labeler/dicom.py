"""Reading the CT series in a DICOM folder."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .errors import ScanError
from .itk_images import affine_of, to_volume
from .scan_checks import check_grid
from .volume import Array, Volume

_LONGEST_GAP_MM = 10.5  # A wider one could hide a neck vertebra.
_EVEN_TOLERANCE_MM = 0.1


@dataclass(frozen=True)
class _Header:
    path: Path
    size: tuple[int, ...]
    affine: Array
    modality: str
    series: tuple[object, ...]  # Equal for the slices of one stack.
    number: str
    is_scout: bool


def read_dicom(paths: Iterable[Path]) -> Volume:
    """The one CT series among the files. Scouts and files of other kinds are passed over."""
    headers = [header for header in map(_read_header, paths) if header]
    if not headers:
        raise ScanError("it is neither DICOM images nor a NIfTI, NRRD or MetaImage file")
    stack = _only_ct_stack(headers)
    if len(stack) == 1:
        check_grid(stack[0].size, np.linalg.norm(stack[0].affine[:3, 2::-1], axis=0))
        return to_volume(_read_pixels(stack[0].path))
    return _stacked(stack)


def _read_header(path: Path) -> _Header | None:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("GDCMImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        if is_ct_image(path):
            raise ScanError(f"{path.name} is truncated or damaged") from None
        return None

    def tag(key: str) -> str:
        return reader.GetMetaData(key).strip() if reader.HasMetaDataKey(key) else ""

    # Adding zero turns -0.0 into 0.0.
    grid = (reader.GetSize(), *np.round([*reader.GetDirection(), *reader.GetSpacing()[:2]], 2) + 0)
    is_scout = "LOCALIZER" in tag("0008|0008") or reader.GetNumberOfComponents() > 1
    series = (tag("0020|000e"), *grid)
    return _Header(
        path,
        reader.GetSize(),
        affine_of(reader),
        tag("0008|0060"),
        series,
        tag("0020|0011"),
        is_scout,
    )


def is_ct_image(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(400)
    return start[128:132] == b"DICM" and b"1.2.840.10008.5.1.4.1.1.2\0" in start


def _only_ct_stack(headers: Sequence[_Header]) -> list[_Header]:
    series = defaultdict(list)
    for header in headers:
        if header.modality in ("CT", "") and not header.is_scout:
            series[header.series].append(header)
    if not series:
        kinds = sorted(
            {
                "a CT scout" if h.modality == "CT" else h.modality.replace("MR", "MRI")
                for h in headers
            }
        )
        raise ScanError(f"it holds {' and '.join(kinds)}, but no CT series")
    stacks = sorted(series.values(), key=_slice_count, reverse=True)
    # Dose reports and key images come as series of a few slices.
    volumes = [stack for stack in stacks if _slice_count(stack) > 4] or stacks[:1]
    if len(volumes) > 1:
        listed = ", ".join(
            f"series {stack[0].number or '?'} with {_slice_count(stack)} slices"
            for stack in volumes
        )
        raise ScanError(f"it holds several CT series ({listed}): give a folder with one")
    return volumes[0]


def _slice_count(stack: Sequence[_Header]) -> int:
    return sum(header.size[2] for header in stack)


def _stacked(stack: Sequence[_Header]) -> Volume:
    """Slices go where their positions say, so gantry tilt becomes a skewed axis."""
    if any(header.size[2] > 1 for header in stack):
        raise ScanError("its series has several multi-frame files: give one of them")
    affine = stack[0].affine.copy()
    normal = affine[:3, 0] / np.linalg.norm(affine[:3, 0])
    stack = sorted(stack, key=lambda header: header.affine[:3, 3] @ normal)
    origins = np.array([header.affine[:3, 3] for header in stack])
    heights = (origins - origins[0]) @ normal
    gaps = np.diff(heights)
    if gaps.min() < 0.01:
        raise ScanError(
            "its series has several slices at one position, as contrast phases do: give one phase"
        )
    if gaps.max() > _LONGEST_GAP_MM:
        raise ScanError(f"slices are missing: its series has a gap of {gaps.max():.0f} mm")

    count = round(heights[-1] / np.quantile(gaps, 0.25)) + 1
    if np.abs(heights - np.linspace(0, heights[-1], len(stack))).max() < _EVEN_TOLERANCE_MM:
        count = len(stack)
    affine[:3, 0], affine[:3, 3] = (origins[-1] - origins[0]) / (count - 1), origins[0]
    size = (*stack[0].size[:2], count)
    check_grid(size, np.linalg.norm(affine[:3, 2::-1], axis=0))

    voxels = np.empty(size[::-1], np.int16)
    places = np.interp(np.linspace(0, heights[-1], count), heights, range(len(stack)))
    planes: dict[int, Array] = {}
    for index, place in enumerate(places):
        nearest = round(place)
        needed = [nearest] if abs(place - nearest) < 0.05 else [int(place), int(place) + 1]
        planes = {n: planes[n] if n in planes else _read_plane(stack[n].path) for n in needed}
        lower, upper = planes[needed[0]], planes[needed[-1]]
        voxels[index] = (
            lower if lower is upper else np.round(lower * (1 - place % 1) + upper * (place % 1))
        )
    return Volume(voxels, affine)


def _read_plane(path: Path) -> Array:
    plane = sitk.GetArrayFromImage(_read_pixels(path))[0]
    return plane if plane.dtype == np.int16 else plane.clip(-1024, 32767).round()


def _read_pixels(path: Path) -> sitk.Image:
    try:
        return sitk.ReadImage(str(path), imageIO="GDCMImageIO")
    except RuntimeError as error:
        raise ScanError(f"{path.name} is truncated or damaged") from error
