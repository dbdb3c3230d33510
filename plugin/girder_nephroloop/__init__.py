"""The Girder plugin: nephroloop's panel in HistomicsUI, and saves that lose no edit."""

from typing import Any

from girder.plugin import GirderPlugin, getPlugin


class NephroloopPlugin(GirderPlugin):
    DISPLAY_NAME = "nephroloop"

    def load(self, info: dict[str, Any]) -> None:
        getPlugin("histomicsui").load(info)
        # Importing these needs the plugins that HistomicsUI has just loaded.
        from girder_nephroloop import (
            answers,
            bulk,
            folder_files,
            job_log,
            jobs,
            out_of_date,
            page,
            rest,
            sharing,
            stock_routes,
        )

        api_root = info["apiRoot"]
        api_root.nephroloop = rest.NephroloopResource(self.version)
        answers.install(api_root.nephroloop)
        folder_files.install(api_root.nephroloop)
        page.install(info["serverRoot"].hui, api_root)
        stock_routes.install(api_root.annotation)
        bulk.install(api_root.annotation)
        out_of_date.install()
        sharing.install(api_root.annotation)
        jobs.install()
        job_log.install()
