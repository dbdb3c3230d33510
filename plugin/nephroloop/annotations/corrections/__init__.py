"""What a person changed, how that is merged, her reviews, and the truth that results."""
