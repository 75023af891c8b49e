import numpy as np

from bone_masking.bone_mask import BoneMask, Segment
from bone_masking.mask_files.preview import draw_preview
from vertebra_labeler.shared.base.volume import Volume

VIEWS_HEIGHT = 560
RING = (255, 64, 64)


def colours_in(pixels):
    return set(map(tuple, pixels.reshape(-1, 3).tolist()))


def test_the_legend_has_every_segments_colour_and_stops_are_ringed():
    ribs = [Segment.rib(side, n, True) for side in ("Left", "Right") for n in range(1, 13)]
    others = Segment.vertebra("T7", True), Segment.bone("femur", "Left"), Segment.bone("skull")
    segments = (Segment.other_bone(), *others, *ribs)
    labels = np.zeros((len(segments), 8, 8), np.uint8)
    labels[:, 2:6, 2:6] = np.reshape([segment.label for segment in segments], (-1, 1, 1))
    scan = Volume.axial(np.where(labels > 0, 600, 0), 2, (0, 0, 0))
    mask = BoneMask(scan.with_voxels(labels), segments)

    page = np.array(draw_preview(scan, mask, [scan.to_lps((9, 4, 4))]))
    wanted = {tuple(round(255 * channel) for channel in segment.colour) for segment in segments}
    assert wanted | {RING} <= colours_in(page[VIEWS_HEIGHT:])
    assert RING in colours_in(page[:VIEWS_HEIGHT])
    assert RING not in colours_in(np.array(draw_preview(scan, mask)))
