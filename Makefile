PYTHON ?= python3
BIN := .venv/bin
# The workers already fill the cores, and numerical libraries' spare threads would only spin.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := $(ONE_THREAD) $(BIN)/pytest -q
INSTALL := pip install --quiet --disable-pip-version-check
# Variables, because pip does not pass -c on to the build backend. Newer pips read the second there.
PINNED := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt
FRAMEWORKS := openreward inspect verifiers verifiers-legacy
# The marks of tests that have a target of their own.
APART := ray or browser or frameworks or hosts
# Harbor needs a newer Python than SurfCast does.
HARBOR_PYTHON ?= python3.12
SHELLS := .venv-duckdb-1.5/bin/duckdb .venv-duckdb-2/bin/duckdb
# Quick tests that lean on the libraries which tests/at_floors.py barely reaches.
LIBRARY_TESTS := tests/data/ingest tests/data/catalog tests/cyclone tests/rollout tests/data/fetch/test_client.py \
	tests/episode/test_tools.py tests/sandbox/test_libraries.py

.PHONY: grade test test-slow test-ray test-browser test-frameworks test-floors generated lint
.PHONY: test-hosts test-trl test-harbor constraints

# Grade the reference forecaster on the synthetic ocean of seed 0, which gives the README's figures.
# Anyone can make that ocean again, so it has a file of its own, which no command uses unasked.
grade: .venv/installed
	$(BIN)/surfcast demo --seed 0 --db surfcast-seed-0.duckdb
	$(BIN)/surfcast grade reference --db surfcast-seed-0.duckdb

docs/forecast.png: grade
	$(BIN)/surfcast forecast reference --spot ehukai --issue-time 2024-02-08T18:00Z --plot $@ \
		--db surfcast-seed-0.duckdb

test: .venv/installed-dev
	$(PYTEST) -n auto --maxprocesses 4 -m "not (slow or $(APART))"

test-slow: .venv/installed-dev $(SHELLS)
	SURFCAST_DUCKDB_SHELLS=$(subst $() ,:,$(abspath $(SHELLS))) \
		$(PYTEST) -n auto --maxprocesses 4 -m "slow and not ($(APART))"

test-ray: .venv/installed-dev .venv/installed-ray
	$(PYTEST) -m ray

test-browser: .venv/installed-dev
	$(PYTEST) -m browser

# As root: the walls and the reward in a default container and under gVisor.
test-hosts: .venv/installed-dev
	$(PYTEST) -n 2 --dist worksteal -m hosts tests/hosts

# pip, so that PIP_ variables can choose a build of PyTorch. It downloads a small public model.
test-trl:
	$(PYTHON) -m venv .venv-trl
	.venv-trl/bin/python -m $(INSTALL) -e ".[trl]" pytest geographiclib
	.venv-trl/bin/python -m pytest -q -s tests/adapters/test_trl_training.py

test-harbor: .venv/installed-dev
	$(HARBOR_PYTHON) -m venv --without-pip .venv-harbor
	$(BIN)/uv pip install --quiet --python .venv-harbor "harbor>=0.26"
	SURFCAST_HARBOR_PYTHON=$(abspath .venv-harbor/bin/python) $(PYTEST) tests/adapters/test_harbor.py

# These frameworks cannot all share one environment.
test-frameworks: $(addprefix test-with-,$(FRAMEWORKS))

# uv, because pip takes many minutes to resolve them.
test-with-%: .venv/installed-dev
	$(PYTHON) -m venv --without-pip .venv-$*
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-$* -e ".[$*]" pytest geographiclib \
		hypothesis openai
	$(ONE_THREAD) .venv-$*/bin/python -m pytest -q -m frameworks tests/adapters tests/cyclone

test-floors: .venv-floors/installed
	$(ONE_THREAD) .venv-floors/bin/pytest -q -n auto --maxprocesses 4 --disable-warnings \
		-m "not (slow or $(APART))" tests/at_floors.py $(LIBRARY_TESTS)
	.venv-floors/bin/surfcast regress

# Keeps each pin that still fits, unless given UPGRADE=--upgrade or UPGRADE="-P duckdb".
constraints: | $(BIN)/uv
	echo setuptools | $(BIN)/uv pip compile --quiet pyproject.toml - --extra dev --extra ray \
		--universal --python-version 3.11 --no-annotate --custom-compile-command "make $@" \
		$(UPGRADE) -o constraints.txt

generated: .venv/installed-dev
	$(BIN)/python -m tools.compiled_sql
	$(BIN)/python -m tools.doc_tables
	$(BIN)/python -m tools.view_reference
	$(BIN)/surfcast regress --update
	$(BIN)/python -m tools.example
	$(BIN)/python -m tools.walkthrough

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p surfcast -m tropical_cyclone_forecasting
	$(BIN)/lint-imports
	$(BIN)/python tools/sql_style.py sql migrations

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/python
	$(PINNED) $(BIN)/$(INSTALL) uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PINNED) $(BIN)/$(INSTALL) -e .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PINNED) $(BIN)/$(INSTALL) -e ".[$*]"
	touch $@ .venv/installed

# The same install in a quarter of the time. It is not the default, since uv ignores pip's settings.
install-%-with-uv: | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --constraints constraints.txt \
		--build-constraints constraints.txt -e ".[$*]"
	touch .venv/installed .venv/installed-$*

# Cleared, because uv keeps an installed version that is above a lowered floor.
.venv-floors/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(PYTHON) -m venv --clear --without-pip .venv-floors
	$(BIN)/uv pip install --quiet --python .venv-floors --build-constraints constraints.txt \
		--compile-bytecode --resolution lowest-direct -e ".[catalog,netcdf,rl]"
	$(BIN)/uv pip install --quiet --python .venv-floors --constraints constraints.txt \
		--compile-bytecode pytest pytest-xdist geographiclib hypothesis openpyxl
	touch $@

.venv-duckdb-%/bin/duckdb:
	$(PYTHON) -m venv .venv-duckdb-$*
	.venv-duckdb-$*/bin/$(INSTALL) "duckdb-cli==$*.*"
