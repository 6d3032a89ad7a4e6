PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint drill bench up lock

demo: .venv/.installed
	$(BIN)/sqlduel demo

test: .venv/.installed
	@bash infra/test-servers.sh
	$(BIN)/pytest $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

drill: .venv/.installed
	$(BIN)/python -m benchmarks.drill $(ARGS)

bench: .venv/.installed
	$(BIN)/python -m benchmarks.speed $(DATA) $(ARGS)

up:
	bash infra/up.sh

lock: .venv/.installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o constraints.txt

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sqlduel needs Python 3.11 or later: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable '.[dev]'
	@touch $@
