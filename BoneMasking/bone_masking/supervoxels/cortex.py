"""Which voxels are as dense as cortex, and are not the blurred rim of something denser."""

from scipy import ndimage

from vertebra_labeler.shared.base.volume import Array

CORTEX_HU = 300
_SHARE_OF_PEAK = 0.6


def cortex_like(hounsfield: Array) -> Array:
    """The voxels over 300 HU that reach 60% of their densest neighbour."""
    peaks = ndimage.maximum_filter(hounsfield, 3)
    return (hounsfield > CORTEX_HU) & (hounsfield >= _SHARE_OF_PEAK * peaks)
