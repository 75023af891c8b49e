"""The names of a corpus's files. It imports nothing, so that `--help` can use it."""

SCAN_FILE = "ct.nii.gz"
CENTRES_FILE = "centres.mrk.json"
BONE_FILE = "bone.nii.gz"
ANATOMY_FILE = "anatomy.nii.gz"
VERTEBRAE_FILE = "vertebrae.nii.gz"
NAMED_BONES_FILE = "named_bones.nii.gz"
MANIFEST_FILE = "cases.csv"
FOLDS = 3
