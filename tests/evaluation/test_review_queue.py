from nephroloop.evaluation.review_queue import across_slides, region_queue, review_queue
from tests.annotations.item import PITCH, Item, cell, disc, found


def sites(entries):
    return [int(entry.shape.geometry.centroid.x // PITCH) for entry in entries]


def test_one_doubtful_object_among_ten_sure_ones_is_first_and_reviewed_ones_are_left_out():
    item = Item()
    document = item.segment(*(found(s, confidence=0.6 if s == 7 else 0.98) for s in range(11)))
    assert sites(review_queue(item.layers()))[0] == 7
    item.draw(document, disc(7).centroid, "reviewed")
    item.draw(document, cell(0), "reviewed")
    item.regroup(document, 1, "sclerotic glomerulus")
    assert sorted(sites(review_queue(item.layers()))) == [2, 3, 4, 5, 6, 8, 9, 10]
    item.review_all()
    assert review_queue(item.layers()) == region_queue(item.layers()) == []


def test_an_undecided_object_comes_first_and_a_likely_miss_is_ranked_among_the_rest():
    item = Item()
    shapes = (
        found(0, confidence=0.95),
        found(1, confidence=0.55),
        found(2, confidence=0.5, undecided=True),
    )
    item.segment(*shapes, misses=(found(3, confidence=0.3),))
    assert sites(review_queue(item.layers())) == [2, 1, 3, 0]


def test_a_likely_miss_leaves_the_queue_when_it_is_drawn_or_dismissed():
    item = Item()
    document = item.segment(misses=tuple(found(site, confidence=0.3) for site in range(3)))
    item.draw(document, disc(0, 90))
    item.draw(document, disc(1).centroid, "reviewed")
    assert sites(review_queue(item.layers())) == [2]


def test_the_region_with_the_most_doubt_comes_first():
    item = Item()
    item.segment(found(0, confidence=0.6), found(10, confidence=0.7), found(11, confidence=0.7))
    first, _ = region_queue(item.layers())
    assert first.shape.geometry.contains(disc(10) | disc(11))


def test_slides_are_ranked_together():
    items = {"a": Item(), "b": Item()}
    items["a"].segment(found(0, confidence=0.9), found(1, confidence=0.6))
    items["b"].segment(found(0, confidence=0.7))
    ranked = across_slides({name: review_queue(item.layers()) for name, item in items.items()})
    assert [name for name, _ in ranked] == ["a", "b", "a"]
