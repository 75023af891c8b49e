"""Reading DICOM as it is exported, and writing DICOM results."""
