"""Angiograms, which are shown beside a lesion and read by no model."""
