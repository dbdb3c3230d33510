"""A drawn PAS biopsy with exact labels, for the demo and for tests."""
