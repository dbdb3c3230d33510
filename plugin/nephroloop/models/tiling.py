"""The grid that every network's windows lie on."""

STRIDE_PX = 32
"""Windows start and end on multiples of this, so that a network's strides always fall alike."""
CONTEXT_PX = 2 * STRIDE_PX
"""The margin that a network is shown around the pixels that it predicts, unless its card gives
another."""
