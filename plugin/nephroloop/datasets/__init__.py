"""Slides on disk with their label files, paired by name or listed in a manifest."""
