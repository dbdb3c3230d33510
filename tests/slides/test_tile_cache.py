import gc

from nephroloop import open_slide
from nephroloop.slides import tiles
from nephroloop.synthetic.scanner import write_slide
from tests.helpers import filled


def test_the_cache_keeps_the_tiles_of_open_slides_only(tmp_path):
    write_slide(path := tmp_path / "a.tif", filled(600, 600), 1)

    def held_after_reading(slide):
        gc.collect()
        slide.read(slide.extent(1), 1)
        return tiles._CACHE.currsize

    kept = open_slide(path)
    one = held_after_reading(kept)
    two, still_two = (held_after_reading(open_slide(path)) for _ in range(2))
    assert one < two == still_two
