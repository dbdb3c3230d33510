"""A number with its noun, for messages."""

_IRREGULAR = {"glomerulus": "glomeruli", "biopsy": "biopsies", "artery": "arteries"}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun if number == 1 else _IRREGULAR.get(noun, f'{noun}s')}"
