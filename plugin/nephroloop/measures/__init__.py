"""Clinical scores and evaluation metrics."""
