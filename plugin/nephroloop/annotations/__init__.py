"""Layers, shapes and truth, with one module for each file format."""
