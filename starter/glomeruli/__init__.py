"""The Glomeruli layer of the starter: its data, its augmentation and its training."""
