"""Patches, augmentation, the optimiser loop and validation."""
