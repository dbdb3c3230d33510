"""Windows, then probabilities, then objects, then shapes."""
