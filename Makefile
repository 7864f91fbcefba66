PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Trust the machine's certificates, as pip does behind a company proxy.
UV := UV_SYSTEM_CERTS=1 $(BIN)/uv
# Two processes of one thread each: one runs the DAG while the other gets on with the rest.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: install run test test-quick test-slow lint types lock build/installed

install: $(INSTALLED)

# Compiled now, because where Python may not write bytecode every Ray worker would compile torch anew.
$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "viscoref needs Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock --editable .
	touch $@

run: install
	$(BIN)/viscoref run

test: install
	$(PYTEST)

test-quick: install
	$(PYTEST) -m 'not slow and not heavy'

test-slow: install
	$(PYTEST) -m slow

lint: build/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/installed && ../../$(BIN)/lint-imports --no-cache --config ../../pyproject.toml

types: build/installed
	cd build/installed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p viscoref

# mypy and import-linter can't follow setuptools' package-dir, so they read a copy laid out as a wheel is.
build/installed: install
	rm -rf $@ && mkdir -p $@
	cp -R viscoref $@ && cp -R stages pipelines models $@/viscoref

lock: install
	$(UV) pip compile pyproject.toml --quiet --extra dev --extra s3 --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock
