# Each target sets up what it needs in $(VENV). ARGS goes to the program: make run ARGS="-p 8081"
VENV ?= .venv
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

BIN = $(VENV)/bin
BUILD_INPUTS = pyproject.toml setup.py detector/setup.py $(wildcard detector/kernel/*.[ch])

.PHONY: browse run demo test lint model

# mitmproxy with the addon and streaming on: the console on a terminal, else mitmdump.
run: $(VENV)/.installed
	exec $(BIN)/unbake-proxy $(ARGS)

browse: $(VENV)/.installed
	exec $(BIN)/unbake-proxy browse $(ARGS)

demo: $(VENV)/.installed
	$(BIN)/python -m sample_pages.demo $(ARGS)

# CI also runs the slow tests: make test MARKS=
MARKS = not slow
test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n auto --dist loadfile -m "$(MARKS)" $(ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# An environment of its own, since the model must come from the pinned packages. Needs apt-get and dpkg-deb.
model:
	$(MAKE) VENV=.venv-model .venv-model/.installed
	.venv-model/bin/python -m pip install --disable-pip-version-check -r detector/training/requirements.txt
	PYTHONPATH=detector .venv-model/bin/python -m training $(ARGS)

$(VENV)/.installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-%: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[$*]'
	@touch $@ $(VENV)/.installed

$(BIN)/pip:
	$(or $(PYTHON),$(error unbake needs Python 3.11 or later. Name one with PYTHON=/path/to/python)) -m venv $(VENV)
