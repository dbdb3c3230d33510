# The manual as a site: make docs
site_name: nephroloop
site_dir: out/manual
use_directory_urls: false  # So that the pages also open from disk.
exclude_docs: /tools/
hooks: [docs/tools/repository_links.py]
extra_css: [style.css]

theme:
  name: readthedocs
  highlightjs: false  # It would come from another host. Pygments colours the code instead.

markdown_extensions:
  - codehilite: {guess_lang: false, noclasses: true}
  - toc: {permalink: true}

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: README.md
  - Getting started:
      - getting-started/install.md
      - getting-started/pathologist.md
      - getting-started/python.md
  - How-to guides:
      - how-to/segment.md
      - how-to/cohorts.md
      - how-to/archive-tasks.md
      - how-to/import-export.md
      - how-to/train.md
      - how-to/evaluate.md
      - how-to/agreement.md
      - how-to/outcomes.md
      - how-to/classify.md
      - how-to/deploy.md
      - how-to/develop.md
  - Repeat the four papers:
      - Overview: papers/README.md
      - Ginley 2021: papers/ginley-2021.md
      - Hara 2022: papers/hara-2022.md
      - Kawazoe 2022: papers/kawazoe-2022.md
      - Basso 2022: papers/basso-2022.md
  - Explanation:
      - explanation/accuracy.md
      - explanation/speed.md
      - explanation/starter-model.md
      - explanation/trust.md
      - explanation/cases.md
      - explanation/interstitium.md
      - explanation/corrections.md
      - explanation/training.md
      - explanation/saving.md
      - explanation/architecture.md
  - Reference:
      - reference/glossary.md
      - reference/commands.md
      - reference/tasks.md
      - reference/python.md
      - reference/scores.md
      - reference/measurements.md
      - reference/classes.md
      - reference/slides.md
      - reference/label-formats.md
      - reference/tables.md
      - reference/stored-formats.md
      - reference/limits.md
      - CHANGELOG.md
