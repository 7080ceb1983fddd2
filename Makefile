# Each target does its own set-up. Without make: see environment.yml.

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
export PATH := $(CURDIR)/$(BIN);$(PATH)
else
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
endif
RUN := $(BIN)/python -m

.PHONY: repro test lint setup lab

repro: setup
	$(RUN) dvc repro

test: lint
	$(RUN) pytest -n 2 --dist loadgroup

lint: setup
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) nbstripout --verify --keep-id $(wildcard notebooks/*.ipynb)
	$(RUN) mypy

lab: setup
	$(RUN) jupyterlab --ServerApp.root_dir=. notebooks/00_quickstart.ipynb

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(RUN) pip install --constraint constraints.txt --editable ".[dev]"
	echo done > $@
