"""Layers, their shapes and their classes."""
