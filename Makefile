PYTHON ?= python3
DATA ?= ../shared/data/tables
BIN := .venv/bin

.PHONY: install demo test lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv-peers/.installed: benchmarks/requirements.txt constraints.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --constraint constraints.txt --requirement $<
	touch $@

demo: install
	$(BIN)/fitgap demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv-peers/.installed
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/scale.py $(DATA)
	$(BIN)/python benchmarks/tables.py $(DATA)
