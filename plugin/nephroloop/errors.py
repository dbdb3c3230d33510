"""Every exception of ours. Each names the thing at fault, then the cause and the cure."""

import errno

FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


class NephroloopError(Exception):
    """A failure that one message explains, with no traceback."""

    exit_code = 1

    def __init__(self, culprit: object, problem: str) -> None:
        super().__init__(f"{culprit} {problem}")
        self.culprit = str(culprit)


class InputError(NephroloopError):
    """A slide, file or option cannot be used. The message names it, the cause and the cure."""

    exit_code = 2


class SlideError(InputError):
    """A slide is missing, damaged or has no scale."""


class DamagedSlideError(SlideError):
    """Some of a slide's pixels are not there."""

    def __init__(self, slide: object) -> None:
        super().__init__(slide, "is damaged or cut off. Copy or upload it again from the original.")


class EmptySlideError(SlideError):
    def __init__(self, slide: object) -> None:
        super().__init__(slide, "is empty (0 bytes). Copy or upload it again from the original.")


class LabelError(InputError):
    """A label file or a manifest cannot be read."""


class TableError(InputError):
    """A table, or one of its cells, cannot be read or is ambiguous."""


class ModelError(InputError):
    """A model file is missing, damaged or too new."""


class OptionError(InputError):
    """An option's value is outside what it allows."""


class NotFoundError(InputError, KeyError):
    """No layer or table has the name that was looked up."""

    __str__ = InputError.__str__  # KeyError's would put the message in quotes.


class ArchiveError(NephroloopError):
    """The archive could not be reached, or did not keep what was posted."""

    def __init__(self, culprit: object, problem: str, status: int | None = None) -> None:
        super().__init__(culprit, problem)
        self.status = status
        """The HTTP status, if it answered."""


class LostReplyError(ArchiveError):
    """No whole answer came from the archive, so it may or may not have done what was asked."""


class DiskFullError(NephroloopError):
    def __init__(self, file: object) -> None:
        super().__init__(file, "cannot be written: the disk is full. Make room, and run it again.")


class DeviceMemoryError(NephroloopError):
    def __init__(self) -> None:
        cure = "Wait for what else uses it to end, or give --device cpu."
        super().__init__("The GPU", f"has too little free memory for the least work. {cure}")
