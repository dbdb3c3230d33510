"""Classify glomeruli, and patients by their glomeruli, as in Basso et al. 2022."""
