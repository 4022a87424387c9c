# `make demo` and `make test` first set up .venv, with the CUDA extra that suits the card, if there is one.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmark lint reference

demo: .venv/.installed
	$(BIN)/surefoot demo

test: .venv/.installed-test
	$(BIN)/python -m pytest -n auto --maxprocesses 4

benchmark: .venv/.installed-test
	$(BIN)/python -m benchmarks

lint: .venv/.installed-ci
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.installed-test
	$(BIN)/python -m tests.docs.reference

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "surefoot needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	extra=$$($(BIN)/python -m surefoot.runtime.cards) && \
	if [ -n "$$extra" ]; then $(BIN)/python -m pip install --quiet --editable ".[$$extra]"; fi
	touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
