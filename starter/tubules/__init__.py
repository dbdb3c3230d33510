"""The recipe of the Tubules layer."""
