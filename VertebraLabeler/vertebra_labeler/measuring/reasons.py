"""Why a number is left empty, in the words that tables and pages show."""

CUT = "cut by the scan's edge"
COARSE = "voxels too coarse"
THICK = "slices too thick"
UNCLEAR = "endplates unclear"
NO_BODY = "no body centred at the point"
INSTRUMENTED = "metal at this vertebra"
STREAKED = "metal or dense contrast nearby"
UNEVEN = "cement, sclerosis or a lesion"
CLIPPED = "the scan's values are clipped"
TOO_SMALL = "too little trabecular bone"
COLLAPSED = "height loss compacts the bone"
NO_MEANING = "not measured at this level"
PENDING = "not measured yet"


class Untrusted(Exception):
    """A number cannot be trusted. The message is one of the reasons above."""
