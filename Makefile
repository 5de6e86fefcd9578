PYTHON ?= python3
BIN := .venv/bin
AS_ON_MACOS := $(BIN)/pytest -q -n 3 -p tests.platforms.macos -m 'not linux'

.PHONY: demo test platforms macos lowest lint bench soak fuzz

demo: .venv/ready
	@$(BIN)/loremesh demo

# Hundreds of nodes start, and each would compile the code again where Python may not cache it.
test: .venv/ready
	$(BIN)/python -m compileall -q node protocol vault
	$(BIN)/pytest -q -n 3 --dist loadfile

# Needs root, and the packages that .ci/run names.
platforms: .venv/ready build/arm64/ready
	tests/platforms/on-disk casefold $(BIN)/pytest -q $(addprefix tests/platforms/test_,case.py desktop.py mesh.py)
	tests/platforms/on-disk exfat $(BIN)/pytest -q $(addprefix tests/platforms/test_,case.py exfat.py)
	tests/platforms/on-disk casefold $(AS_ON_MACOS) tests/vault/folder

macos: .venv/ready
	$(AS_ON_MACOS) tests/vault --ignore tests/vault/folder --ignore tests/vault/merge

lowest:
	$(PYTHON) -m venv --clear build/lowest
	$(PYTHON) tests/platforms/lowest.py > build/lowest/constraints.txt
	build/lowest/bin/pip install --quiet --disable-pip-version-check -c build/lowest/constraints.txt -e '.[dev]'
	build/lowest/bin/pytest -q -n 3 --dist loadfile $(ARGS)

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

build/arm64/ready: .venv/ready tests/platforms/make-arm64
	tests/platforms/make-arm64 build/arm64 $(BIN)/python

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@
