PYTHON ?= python3
OLDEST_PYTHON ?= /usr/bin/python3
VENV := .venv
BIN := $(VENV)/bin
# Python compiles a module when it is first imported, and most of what is installed never is.
PIP_OPTIONS := --quiet --disable-pip-version-check --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test python-engines test-engines properties simulate bench lint check-wheel check-pythons check-extras base-example docs clean

demo: $(VENV)/.duckdb
	$(BIN)/lookgen demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal

# Those that need no system package to install.
python-engines: $(VENV)/.dev $(VENV)/.engines $(foreach name,dbt drivers fakesnow trino,$(VENV)/$(name)/.installed)

# A third worker uses the time that the others spend waiting.
test-engines: python-engines $(VENV)/dataform/.installed
	$(BIN)/pytest -m engines --numprocesses 3 --dist loadgroup

SEEDS ?= 1000-1499
properties: $(VENV)/.dev
	PROPERTY_SEEDS=$(SEEDS) $(BIN)/pytest -m '' --numprocesses 2 tests/properties

simulate: $(VENV)/.dev
	SIMULATED_DAYS=365 $(BIN)/pytest -m engines -rP --show-capture stdout tests/publish/test_simulation.py

bench: $(VENV)/.dev $(VENV)/looker-gen/.installed $(VENV)/dbt2looker/.installed
	$(BIN)/python -m benchmarks $(CASES)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: $(VENV)/.dev
	PYTHON=$(CURDIR)/$(BIN)/python .ci/check-wheel

check-pythons: $(VENV)/.dev $(VENV)/newest/.installed
	UV=$(CURDIR)/$(BIN)/uv .ci/check-pythons $(OLDEST_PYTHON) $(CURDIR)/$(VENV)/newest/bin/python

check-extras: $(VENV)/.dev
	UV=$(CURDIR)/$(BIN)/uv PYTHON=$(CURDIR)/$(BIN)/python INSTALLERS='$(INSTALLERS)' .ci/check-extras $(EXTRAS)

base-example: $(VENV)/.duckdb
	folder=$$(mktemp -d) && $(BIN)/lookgen demo --folder $$folder >/dev/null \
		&& rm -rf base_example && cp -r $$folder/looker/base base_example && rm -rf $$folder

docs: $(VENV)/.dev
	$(BIN)/python -m tests.findings_page

clean:
	rm -rf $(VENV) build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Engines whose dependencies would clash with lookgen's own get an environment each.
# dbt 1.12 brings a package that downloads a program as it installs.
$(VENV)/dbt/.installed: Makefile | $(BIN)/python
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D) install $(PIP_OPTIONS) --only-binary :all: 'dbt-core>=1.10,<1.12' dbt-duckdb \
		'metricflow>=0.214,<0.215'
	touch $@

$(VENV)/dataform/.installed: | $(BIN)/python
	npm install --silent --no-fund --no-audit --no-package-lock --prefix $(@D) @dataform/cli@3 @dataform/core@3
	touch $@

$(VENV)/fakesnow/.installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D) install $(PIP_OPTIONS) --editable '.[snowflake]' fakesnow 'snowflake-connector-python<5'
	touch $@

# A folder that the tests of these drivers put first on the path.
$(VENV)/drivers/.installed: | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_OPTIONS) --no-warn-conflicts --upgrade --target $(@D) \
		sqlalchemy-bigquery sqlalchemy-redshift psycopg2-binary snowflake-sqlalchemy
	touch $@

$(VENV)/trino/.installed: | $(BIN)/python
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge --no-deps trino-server=434
	touch $@

$(VENV)/newest/.installed: | $(BIN)/python
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge python
	touch $@

# The generators that the benchmarks compare with.
$(VENV)/looker-gen/.installed: PEER = looker-gen==0.1.5
$(VENV)/dbt2looker/.installed: PEER = dbt2looker==0.11.0 'pydantic<2'
$(VENV)/looker-gen/.installed $(VENV)/dbt2looker/.installed: | $(BIN)/python
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D) install $(PIP_OPTIONS) --compile $(PEER)
	touch $@

# After the other, since two pips must not write to one environment at once.
$(VENV)/.engines: | $(VENV)/.dev

# One stamp for each extra that is installed.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_OPTIONS) --editable ".[$*]"
	touch $@
