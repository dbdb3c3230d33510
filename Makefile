PYTHON ?= python3
PORT ?= 8080
FUZZ_SECONDS ?= 600
BIN := .venv/bin
CONDA := $(shell command -v micromamba mamba conda 2>/dev/null)
# A slide's path reaches the commands through the environment, so any name is safe.
export SLIDE UM_PER_PX PYTHON

.PHONY: demo nuclei test test-gpu fuzz lint docs archive archive-stop image test-image pins specs starter \
  bench bench-gpu bench-accuracy bench-loop bench-batch

demo: .venv/installed
	@$(BIN)/nephroloop demo $${SLIDE:+"$$SLIDE"} $${UM_PER_PX:+--um-per-px "$$UM_PER_PX"} --out out

# Counting nuclei needs nothing beyond the plain install.
nuclei: .venv/installed

# With no conda client the archive cannot be installed, and its tests skip.
test: .venv/installed-dev $(if $(CONDA),.archive/installed)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder --durations 20

test-gpu: .venv/installed-dev
	$(BIN)/pytest -m gpu

fuzz: .venv/installed-dev
	$(BIN)/pip install -q atheris
	rm -f out/fuzz/failed-*
	echo dsa geojson xml mask table tiff model \
	  | xargs -n 1 -P $$(nproc) sh -c '$(BIN)/python -m tests.fuzz.guided $$0 $(FUZZ_SECONDS)'
	! ls out/fuzz/failed-* 2>/dev/null

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

docs: .venv/installed-dev
	$(BIN)/mkdocs build
	@echo "Open out/manual/index.html"

archive: .venv/installed-dev .archive/installed
	@$(BIN)/python docker/local/demo.py start $${SLIDE:+"$$SLIDE"} --port $(PORT)

archive-stop: .venv/installed-dev
	@$(BIN)/python docker/local/demo.py stop

image:
	docker/image build $(BUILD_FLAGS)

test-image: image .venv/installed-dev .archive/installed
	$(BIN)/pytest -m image

pins: | $(BIN)/pip
	$(BIN)/pip install --dry-run --ignore-installed . | sed -n 's/^Would install //p' \
	  | tr ' ' '\n' | sed -E '/^nephroloop-/d; s/-([^-]+)$$/==\1/' > docker/constraints.txt

specs: .venv/installed-dev
	$(BIN)/nephroloop-task --list_cli > slicer_cli_specs/slicer_cli_list.json
	for task in $$($(BIN)/python -c 'from nephroloop.tasks.main import TASKS; print(*TASKS)'); do \
	  $(BIN)/nephroloop-task $$task --xml > slicer_cli_specs/$$task.xml; done
	$(BIN)/python -m nephroloop.archive.class_table \
	  > plugin/girder_nephroloop/web/editing/class-table.js
	cp plugin/nephroloop/tables/ids.py plugin/girder_nephroloop/
	$(BIN)/python -m docs.tools.reference

starter: .venv/installed
	$(BIN)/python -m starter.build $(LAYERS)

bench: .venv/installed-dev .archive/installed .peers/installed
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.shapes
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.labels
	$(BIN)/python -m benchmarks.training

bench-gpu: .venv/installed-dev .peers/installed
	$(BIN)/python -m benchmarks.gpu

bench-accuracy: .venv/installed-dev
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.needle_biopsies
	$(BIN)/python -m benchmarks.click_outline
	$(BIN)/python -m benchmarks.chronic
	$(BIN)/python -m benchmarks.slides
	$(BIN)/python -m benchmarks.artefacts
	$(BIN)/python -m benchmarks.interstitium
	$(BIN)/python -m benchmarks.structures
	$(BIN)/python -m benchmarks.arteries
	$(BIN)/python -m benchmarks.diagnosis

bench-loop: .venv/installed
	$(BIN)/python -m benchmarks.loop

bench-batch: .venv/installed-dev .archive/installed
	$(BIN)/python -m benchmarks.batch
	$(BIN)/python -m benchmarks.cohort
	$(BIN)/python -m benchmarks.editing
	$(BIN)/python -m benchmarks.panel

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing nephroloop in .venv (a few minutes, the first time)"
	$(BIN)/pip install -q -e .
	$(BIN)/python -m compileall -q plugin
	touch $@

.venv/installed-dev: pyproject.toml tests/histomicstk.txt | $(BIN)/pip
	@echo "Installing nephroloop and its test tools in .venv (a few minutes, the first time)"
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/pip install -q --no-deps -r tests/histomicstk.txt
	$(BIN)/python -m compileall -q plugin
	touch .venv/installed $@

.archive/installed: docker/local/install.sh docker/local/requirements.txt
	docker/local/install.sh .archive
	touch $@

node_modules/installed: package.json
	npm install --silent
	touch $@

.peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install -q -r $<
	touch $@
