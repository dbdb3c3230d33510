"""Whole cohorts, as jobs on the archive's own workers."""
