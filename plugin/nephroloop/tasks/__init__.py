"""One thin module for each Slicer task."""
