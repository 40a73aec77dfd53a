"""DICOM files, bitmaps and folders of either, opened as a stack of frames."""
