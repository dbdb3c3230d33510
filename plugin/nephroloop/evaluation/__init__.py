"""A model's accuracy against labels, and its uncertainty where there are none."""
