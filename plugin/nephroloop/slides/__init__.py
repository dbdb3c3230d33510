"""Open a slide, and find its scale, its tissue and windows of its pixels."""
