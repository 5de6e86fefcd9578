PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench soak fuzz

demo: .venv/ready
	@$(BIN)/loremesh demo

test: .venv/ready
	$(BIN)/pytest -q -n 3 --dist loadfile

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/ready
	$(BIN)/python -m bench $(ARGS)

soak: .venv/ready
	$(BIN)/python -m tests.soak $(ARGS)

fuzz: .venv/ready
	$(BIN)/pip install --quiet --disable-pip-version-check atheris
	$(BIN)/python -m tests.fuzz $(ARGS)

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@
