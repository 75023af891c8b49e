"""Reading DICOM as it is exported."""
