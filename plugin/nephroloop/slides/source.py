"""The way back from a layer to the slide that it was found on."""

from dataclasses import dataclass, replace
from pathlib import Path

from nephroloop.errors import SlideError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.slides.files import open_slide
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import Slide


@dataclass(frozen=True, eq=False)
class SlideSource:
    """A file is opened anew when its pixels are wanted.

    So a program can keep the layers of a thousand slides, or pickle them, without their pixels.
    """

    name: str
    size: tuple[int, int]
    scale: Scale
    content: Path | Slide
    options: ScoreOptions
    """Those that `segment` was given, for `score`."""

    @classmethod
    def of(cls, slide: Slide, options: ScoreOptions | None = None) -> "SlideSource":
        content = slide.path or slide
        return cls(slide.name, slide.size, slide.scale, content, options or ScoreOptions())

    def open(self) -> Slide:
        if isinstance(self.content, Slide):
            return self.content
        slide = open_slide(self.content, self.scale.um_per_px)
        if slide.size != self.size:
            raise SlideError(self.content, "has been replaced since. Segment it again.")
        return replace(slide, scale=self.scale)
