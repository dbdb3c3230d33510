"""What a label file may hold: several times a whole section with every tubule outlined."""

from nephroloop.errors import LabelError

MAX_BYTES = 1024**3
MAX_SHAPES = 500_000
MAX_VERTICES = 10_000_000
MAX_XML_DEPTH = 100
MAX_MASK_PIXELS = 16_384**2
_CURE = "Export one layer or one region at a time."


def check_size(source: object, size: int) -> None:
    if size > MAX_BYTES:
        raise LabelError(source, f"is over 1 GB, the limit for labels. {_CURE}")


def check_shapes(source: object, count: int) -> None:
    if count > MAX_SHAPES:
        raise LabelError(source, f"has over {MAX_SHAPES:,} shapes, the limit. {_CURE}")


def check_inner_mask(width: int, height: int) -> None:
    if width * height > 4096**2:
        raise ValueError("its mask has over 4,096² pixels")


def check_vertices(source: object, count: int) -> None:
    if count > MAX_VERTICES:
        raise LabelError(source, f"has over {MAX_VERTICES:,} vertices, the limit. {_CURE}")
