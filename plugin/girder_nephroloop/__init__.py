"""The Girder plugin: nephroloop's panel in HistomicsUI, and saves that lose no edit."""

from typing import Any

from girder.plugin import GirderPlugin, getPlugin


class NephroloopPlugin(GirderPlugin):
    DISPLAY_NAME = "nephroloop"

    def load(self, info: dict[str, Any]) -> None:
        getPlugin("histomicsui").load(info)
        from girder_nephroloop import page

        page.install(info["serverRoot"].hui, info["apiRoot"])
