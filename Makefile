PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q

.PHONY: grade test test-slow test-ray test-browser test-frameworks lint benchmarks

# Grade the reference forecaster. With no archive here, this builds the synthetic demo one.
grade: .venv/installed
	$(BIN)/surfcast grade reference

test: .venv/installed-dev
	$(PYTEST) -n auto --maxprocesses 4 -m "not (slow or ray or browser or frameworks)"

test-slow: .venv/installed-dev
	$(PYTEST) -n auto --maxprocesses 4 -m slow

test-ray: .venv/installed-dev .venv/installed-ray
	$(PYTEST) -m ray

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p surfcast
	$(BIN)/lint-imports
	$(BIN)/python tools/sql_style.py sql migrations

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[$*]"
	touch $@ .venv/installed
