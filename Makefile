PYTHON ?= python3
BIN := .venv/bin
AS_ON_MACOS := $(BIN)/pytest -q -n 3 -p tests.platforms.macos -m 'not linux'

.PHONY: demo test long platforms macos lowest lint bench soak fuzz

demo: .venv/ready
	@$(BIN)/loremesh demo

# The files that would take `make test` past five minutes. CI runs both.
LONG := $(addprefix tests/,api/test_decisions.py api/test_firefox.py api/test_reaching.py \
	api/test_review.py cli/test_forgetting.py mesh/sync/test_crashes.py \
	mesh/sync/test_pulled_cable.py \
	mesh/sync/test_scale.py mesh/sync/test_three_writers.py mesh/transport/test_lan.py \
	operations/test_docker.py soak/test_soak.py vault/test_machine.py)
# Hundreds of nodes start, and each would compile the code again where Python may not cache it.
PYTEST := $(BIN)/python -m compileall -q node protocol vault && $(BIN)/pytest -q -n 3 --dist loadfile

test: .venv/ready
	$(PYTEST) $(addprefix --ignore ,$(LONG))

long: .venv/ready
	$(PYTEST) $(LONG)

# Needs root, and the packages that .ci/run names.
platforms: .venv/ready build/arm64/ready macos
	tests/platforms/on-disk casefold $(BIN)/pytest -q $(addprefix tests/platforms/test_,case.py desktop.py mesh.py)
	tests/platforms/on-disk exfat $(BIN)/pytest -q $(addprefix tests/platforms/test_,case.py exfat.py)

# The disk that ignores case is slow, so it gets the tests that are about the folder's files.
# The merge is pure, and the random lives of test_machine.py add nothing here.
ON_FOLDERS := $(addprefix tests/vault/,capture folder test_failures.py test_release.py)
macos: .venv/ready
	tests/platforms/on-disk casefold $(AS_ON_MACOS) $(ON_FOLDERS) -k 'not more_notes_than_one_commit'
	$(AS_ON_MACOS) tests/vault $(addprefix --ignore ,$(ON_FOLDERS) tests/vault/merge tests/vault/test_machine.py)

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
