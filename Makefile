PYTHON ?= python3
DATA ?= ../shared/data/tables
CURVES ?= ../shared/data/curves
IMAGES ?= ../shared/data/images
BIN := .venv/bin

.PHONY: install demo test test-slow docs course lint bench bench-images bench-logs bench-own bench-audit bench-explain bench-size bench-gpu

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	@# Beside a CPU-only torch, PyPI's torchvision stops at operators that nothing here uses.
	$(BIN)/python -c 'import torchvision' 2>/dev/null || \
		: > "$$(echo .venv/lib/*/site-packages/torchvision/_meta_registrations.py)"
	touch $@

.venv-peers/.installed: benchmarks/requirements.txt constraints.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --constraint constraints.txt --requirement $<
	touch $@

.venv-image-peers/.installed: benchmarks/requirements-images.txt pyproject.toml
	$(PYTHON) -m venv .venv-image-peers
	.venv-image-peers/bin/pip install --quiet --requirement $< --editable .
	touch $@

demo: install
	$(BIN)/fitgap demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: install
	$(BIN)/pytest -m slow

docs: install
	$(BIN)/python docs/write_api.py

course: install
	$(BIN)/python -m fitgap.course.experiments

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv-peers/.installed
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/usable.py $(DATA)
	$(BIN)/python benchmarks/tables.py $(DATA)

bench-images: install .venv-image-peers/.installed
	.venv-image-peers/bin/python benchmarks/augmentation.py
	$(BIN)/python benchmarks/images.py $(IMAGES)

bench-logs: install .venv-peers/.installed
	$(BIN)/python benchmarks/verdicts.py $(CURVES)
	$(BIN)/python benchmarks/reading.py

bench-own: install
	$(BIN)/pip install --quiet optuna
	$(BIN)/python benchmarks/own_model.py $(DATA)
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/callbacks.py
	$(BIN)/python benchmarks/placebo.py

bench-audit: install
	$(BIN)/python benchmarks/auditing.py

bench-explain: install
	$(BIN)/python benchmarks/ridge.py
	$(BIN)/python benchmarks/explaining.py $(DATA)
	$(BIN)/python benchmarks/forecasts.py $(DATA)

bench-size: install
	$(BIN)/python benchmarks/size.py
	$(BIN)/python benchmarks/nodes.py
	$(BIN)/python benchmarks/resuming.py $(DATA)

bench-gpu: install
	$(BIN)/pip install --quiet kornia
	$(BIN)/python benchmarks/gpu.py
