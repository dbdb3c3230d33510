"""The user's own columns, in a table that we write."""

from collections.abc import Iterable

from nephroloop.tables.ids import column_key


def own_titles(ours: Iterable[str], own: Iterable[str]) -> dict[str, str]:
    """The title for each of hers. One that could be taken for another gets "own" before it."""
    taken, titles = set(map(column_key, ours)), {}
    for title in dict.fromkeys(own):
        titles[title] = title
        while column_key(titles[title]) in taken:
            titles[title] = f"own {titles[title]}"
        taken.add(column_key(titles[title]))
    return titles
