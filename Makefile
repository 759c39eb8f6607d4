PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint scores

demo: .venv/installed
	$(BIN)/triage demo

quick: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/python -m pytest -q -x -n auto -p tests.quick

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

scores: .venv/installed-dev
	for folder in apps apps/more apps/set-aside; do $(BIN)/python benchmarks/scorers/apps.py --tasks benchmarks/tasks/$$folder; done
	$(BIN)/python benchmarks/scorers/history.py --bugs benchmarks/tasks/faults/sampled.toml
	$(BIN)/python benchmarks/scorers/history.py
	$(BIN)/python benchmarks/scorers/history.py --bugs benchmarks/tasks/faults/more-bugs.toml
	$(BIN)/python benchmarks/scorers/gate.py --set-aside
	for file in benchmarks/tasks/faults/*changes.toml; do $(BIN)/python benchmarks/scorers/changes.py $$file; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
