"""The values in the Glomeruli layer's rasters."""

BACKGROUND, GLOMERULUS, SCLEROTIC, LOOK_ALIKE = range(4)
"""The kinds of anchor. The first three are also the network's outputs."""
UNKNOWN = 0


def only(output: int) -> int:
    """The ruled-out bits of a pixel that is known to be of one output."""
    return 0b111 ^ 1 << output
