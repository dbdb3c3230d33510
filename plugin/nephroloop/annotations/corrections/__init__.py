"""What a person changed, how that is merged, reviews, and the truth that results."""
