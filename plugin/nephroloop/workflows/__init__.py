"""Segment, report, retrain and the rest: each written once, over a store."""
