PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q
INSTALL := pip install --quiet --disable-pip-version-check
FRAMEWORKS := openreward inspect verifiers verifiers-legacy
SHELLS := .venv-duckdb-1.5/bin/duckdb .venv-duckdb-2/bin/duckdb

.PHONY: grade test test-slow test-ray test-browser test-frameworks generated lint

# Grade the reference forecaster. With no archive here, this builds the synthetic demo one.
grade: .venv/installed
	$(BIN)/surfcast grade reference

test: .venv/installed-dev
	$(PYTEST) -n auto --maxprocesses 4 -m "not (slow or ray or browser or frameworks)"

test-slow: .venv/installed-dev $(SHELLS)
	SURFCAST_DUCKDB_SHELLS=$(subst $() ,:,$(abspath $(SHELLS))) \
		$(PYTEST) -n auto --maxprocesses 4 -m "slow and not (ray or browser or frameworks)"

test-ray: .venv/installed-dev .venv/installed-ray
	$(PYTEST) -m ray

test-browser: .venv/installed-dev
	$(PYTEST) -m browser

# These frameworks cannot all share one environment.
test-frameworks: $(addprefix test-with-,$(FRAMEWORKS))

# uv, because pip takes many minutes to resolve them.
test-with-%: .venv/installed-dev
	$(PYTHON) -m venv --without-pip .venv-$*
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-$* -e ".[$*]" pytest geographiclib
	.venv-$*/bin/python -m pytest -q -m frameworks tests/adapters tests/cyclone

generated: .venv/installed-dev
	$(BIN)/python -m tools.doc_tables
	$(BIN)/python -m tools.view_reference
	$(BIN)/surfcast regress --update
	$(BIN)/python -m tools.example

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p surfcast -m tropical_cyclone_forecasting
	$(BIN)/lint-imports
	$(BIN)/python tools/sql_style.py sql migrations

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/$(INSTALL) -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/$(INSTALL) -e ".[$*]"
	touch $@ .venv/installed

.venv-duckdb-%/bin/duckdb:
	$(PYTHON) -m venv .venv-duckdb-$*
	.venv-duckdb-$*/bin/$(INSTALL) "duckdb-cli==$*.*"
