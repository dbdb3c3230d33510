"""An MkDocs hook. A file outside docs/ that a page links to, such as the changelog, joins the site.

The pages' links are written for a repository browser, so they are rewritten for the site's layout.
"""

import os
import re
from functools import partial
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
_LINK_TARGET = re.compile(r"(?<=\]\()[^)#:]+(?=[)#])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = list(files.documentation_pages())

    def relink(page: File, source: Path, link: re.Match[str]) -> str:
        target = (source.parent / link[0]).resolve()
        if not target.is_file():
            return link[0]  # MkDocs reports it.
        uri = target.relative_to(ROOT).as_posix().removeprefix("docs/")
        if uri not in files.src_uris:
            files.append(added := File.generated(config, uri, abs_src_path=str(target)))
            pages.extend([added] * added.is_documentation_page())
        return os.path.relpath(uri, Path(page.src_uri).parent)

    for page in pages:  # It grows as it is read.
        source = Path(str(page.abs_src_path))
        page.content_string = _LINK_TARGET.sub(partial(relink, page, source), page.content_string)
    return files
