"""The Arteries and Arterial components layers."""
