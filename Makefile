# Each target sets up its own environment. PYTHON must be 3.11 or newer.
PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PACKAGES = ingest adapters store schedules manifests

.PHONY: demo test test-thorough lint bench docs clean

demo: .venv/.base
	.venv/bin/ingest demo
	@echo; echo "To run those commands: source .venv/bin/activate"

test: CHOSEN = not thorough
test-thorough: CHOSEN = thorough
test test-thorough: .venv/.test
	.venv/bin/python -m compileall -q $(PACKAGES)
	.venv/bin/pytest -q --numprocesses auto --maxprocesses 4 -m "$(CHOSEN)"

lint: .venv/.test .venv/.lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# ARGS="--copies 10" measures ten times the size. dlt and git-history stay out of the main environment.
bench: .venv-bench/.ready
	.venv-bench/bin/python -m compileall -q $(PACKAGES)
	.venv-bench/bin/python -m benchmarks $(ARGS)

docs: .venv/.base
	.venv/bin/python -m tests.support.reference > docs/commands.md

clean:
	rm -rf .venv .venv-bench demo.db demo.db.locks

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: .venv/.base
	.venv/bin/python $(PIP) --editable '.[$*]'
	@touch $@

.venv-bench/.ready: Makefile pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(PIP) --editable '.[parquet]' 'dlt[sqlalchemy]' git-history pytest
	@touch $@
